//! A tunnel through an HTTP proxy, by `CONNECT`.

use http::{
    Request,
    header::{HOST, PROXY_AUTHORIZATION},
};
use hyper::client::conn::http1;
use hyper_util::{client::proxy::matcher::Intercept, rt::TokioIo};

use crate::{Address, LinkError, Stream, dial, in_time};

pub async fn tunnel(proxy: &Intercept, target: &Address) -> Result<Stream, LinkError> {
    // The matcher has taken any user name and password out of the URI.
    in_time(connect(proxy, target))
        .await
        .map_err(|error| LinkError::Proxy { proxy: proxy.uri().to_string(), problem: error.to_string() })
}

async fn connect(proxy: &Intercept, target: &Address) -> Result<Stream, LinkError> {
    let unsupported = |_| LinkError::Protocol("only http:// and https:// proxies are supported".into());
    let address: Address = proxy.uri().to_string().parse().map_err(unsupported)?;
    let stream = dial::secure(&address, dial::tcp(&address).await?).await?;

    let mut request = Request::connect(target.authority()).header(HOST, target.authority());
    if let Some(credentials) = proxy.basic_auth() {
        request = request.header(PROXY_AUTHORIZATION, credentials);
    }
    let request = request.body(String::new()).map_err(|error| LinkError::Protocol(error.to_string()))?;

    let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    let exchange = async {
        let response = sender.send_request(request).await?;
        if !response.status().is_success() {
            return Err(LinkError::Protocol(format!("it answered {}", response.status())));
        }
        Ok(hyper::upgrade::on(response).await?)
    };
    let (upgraded, ()) = tokio::try_join!(exchange, async { Ok(connection.with_upgrades().await?) })?;
    Ok(Box::new(TokioIo::new(upgraded)))
}
