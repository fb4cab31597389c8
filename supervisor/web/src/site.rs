//! Keeps other sites out: checks `Host` and `Origin`, and tells the browser what a page may do.

use crate::refusal::Refused;
use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, Uri, header, uri::Authority},
    middleware::Next,
    response::Response,
};
use ccr_core::Refusal;
use std::{io, net::IpAddr, sync::Arc};

/// Trusted Types make the browser itself refuse any text that is handed to an HTML parser.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; manifest-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types worker";

const ALWAYS: [(&str, &str); 5] = [
    ("content-security-policy", CONTENT_POLICY),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

#[derive(PartialEq)]
struct Origin {
    secure: bool,
    host: String,
    port: u16,
}

impl Origin {
    fn new(secure: bool, authority: &Authority) -> Self {
        let port = authority.port_u16().unwrap_or(if secure { 443 } else { 80 });
        Self { secure, host: authority.host().to_ascii_lowercase(), port }
    }

    fn parse(url: &[u8]) -> Option<Self> {
        let url = Uri::try_from(url).ok()?;
        let secure = match url.scheme_str()? {
            "https" => true,
            "http" => false,
            _ => return None,
        };
        Some(Self::new(secure, url.authority()?))
    }
}

/// The names that the dashboard goes by.
pub struct Site {
    listen: IpAddr,
    public: Option<Origin>,
}

impl Site {
    pub fn new(listen: IpAddr, public_url: Option<&str>) -> io::Result<Self> {
        let public = public_url.map(|url| {
            let why = format!("web.public_url `{url}` is not an http or https address written in ASCII");
            Origin::parse(url.as_bytes()).ok_or_else(|| io::Error::new(io::ErrorKind::InvalidInput, why))
        });
        Ok(Self { listen, public: public.transpose()? })
    }

    /// The port is free, since a tunnel may change it and rebinding needs a name.
    fn goes_by(&self, host: &str) -> bool {
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        host == "localhost"
            || address
                .is_ok_and(|address| address.is_loopback() || address == self.listen || self.listen.is_unspecified())
            || self.public.as_ref().is_some_and(|public| public.host == host)
    }

    fn check(&self, headers: &HeaderMap) -> Result<(), Refused> {
        let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let Some(own) = host.map(|host| Origin::new(false, &host)).filter(|own| self.goes_by(&own.host)) else {
            let why = "the dashboard does not go by this host name; behind a tunnel or proxy, set web.public_url";
            return Err(Refused::malformed(StatusCode::MISDIRECTED_REQUEST, why));
        };
        // Browsers name the origin of every POST, so a request without one is a plain read or comes from a script.
        let Some(origin) = headers.get(header::ORIGIN) else { return Ok(()) };
        match Origin::parse(origin.as_bytes()) {
            Some(origin) if origin == own || self.public.as_ref() == Some(&origin) => Ok(()),
            _ => {
                let why = "this request came from another site; behind a tunnel or proxy, set web.public_url";
                Err(Refusal::Forbidden { why: why.to_owned() }.into())
            }
        }
    }
}

pub async fn admit(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let mut response = match site.check(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(refused) => refused.worded_for(request.headers()),
    };
    let headers = response.headers_mut();
    for (name, value) in ALWAYS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
