//! Bodies with `sha256_follows`: a file's bytes, and then its checksum.

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt, stream};
use longarm_tools::Piece;

pub const TRAILER_BYTES: usize = 32;

/// Tells the data from the checksum. A body that is too short gives a checksum that matches nothing.
pub fn split_trailer<E>(
    body: impl Stream<Item = Result<Bytes, E>> + Unpin,
) -> impl Stream<Item = Result<Piece, E>> {
    // A chunk is held until the next shows that none of it is the checksum.
    stream::try_unfold(Some((Some(body), Bytes::new())), |state| async move {
        let Some((body, mut held)) = state else { return Ok(None) };
        let Some(mut body) = body else { return Ok(Some((Piece::Checksum(held), None))) };
        let (data, body) = match body.try_next().await? {
            Some(next) if next.len() >= TRAILER_BYTES => (std::mem::replace(&mut held, next), Some(body)),
            next => {
                let body = next.is_some().then_some(body);
                let data = held.split_to(held.len().saturating_sub(TRAILER_BYTES));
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
        for length in [0, 1, 31, 32, 33, 150] {
            let body = Vec::from_iter(0..length);
            for size in 1..=70 {
                let chunks = body.chunks(size).map(|chunk| Ok::<_, ()>(Bytes::copy_from_slice(chunk)));
                let mut pieces: Vec<_> = split_trailer(stream::iter(chunks)).try_collect().await.unwrap();
                let Some(Piece::Checksum(checksum)) = pieces.pop() else { panic!("no checksum came last") };
                let data = pieces.iter().flat_map(|piece| match piece {
                    Piece::Data(data) => data.to_vec(),
                    Piece::Checksum(_) => panic!("a second checksum"),
                });
                let expected = body.split_at(body.len().saturating_sub(TRAILER_BYTES));
                assert_eq!((&Vec::from_iter(data)[..], &checksum[..]), expected);
            }
        }
    }
}
