//! Bodies with `checksum_follows`: a file's bytes, and then its checksum.

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt, stream};
use longarm_tools::Piece;
use longarm_transfer::Algorithm;

/// Tells the data from the checksum. A body that is too short gives a checksum that matches nothing.
pub fn split_trailer<E>(
    body: impl Stream<Item = Result<Bytes, E>> + Unpin,
    algorithm: Algorithm,
) -> impl Stream<Item = Result<Piece, E>> {
    let length = algorithm.length();
    // A chunk is held until the next shows that none of it is the checksum.
    stream::try_unfold(Some((Some(body), Bytes::new())), move |state| async move {
        let Some((body, mut held)) = state else { return Ok(None) };
        let Some(mut body) = body else { return Ok(Some((Piece::Checksum(held), None))) };
        let (data, body) = match body.try_next().await? {
            Some(next) if next.len() >= length => (std::mem::replace(&mut held, next), Some(body)),
            next => {
                let body = next.is_some().then_some(body);
                let data = held.split_to(held.len().saturating_sub(length));
                held = [held, next.unwrap_or_default()].concat().into();
                (data, body)
            }
        };
        Ok(Some((Piece::Data(data), Some((body, held)))))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_checksum_is_found_however_the_body_is_cut() {
        let lengths = |algorithm| [0, 1, 15, 16, 17, 31, 32, 33, 150].map(|length| (algorithm, length));
        for (algorithm, length) in [Algorithm::Sha256, Algorithm::Xxh128].into_iter().flat_map(lengths) {
            let body = Vec::from_iter(0..length);
            for size in 1..=70 {
                let chunks = body.chunks(size).map(|chunk| Ok::<_, ()>(Bytes::copy_from_slice(chunk)));
                let mut pieces: Vec<_> =
                    split_trailer(stream::iter(chunks), algorithm).try_collect().await.unwrap();
                let Some(Piece::Checksum(checksum)) = pieces.pop() else { panic!("no checksum came last") };
                let data = pieces.iter().flat_map(|piece| match piece {
                    Piece::Data(data) => data.to_vec(),
                    Piece::Checksum(_) => panic!("a second checksum"),
                });
                let expected = body.split_at(body.len().saturating_sub(algorithm.length()));
                assert_eq!((&Vec::from_iter(data)[..], &checksum[..]), expected);
            }
        }
    }
}
