//! The page that the browser shows at the end of a login.

use http::{HeaderValue, StatusCode, header};

pub(super) type Response = http::Response<String>;

const STYLE: &str = ":root{color-scheme:light dark}\
    body{font:1rem/1.5 system-ui,sans-serif;max-width:34rem;margin:20vh auto 0;padding:0 1.5rem;\
    overflow-wrap:anywhere}h1{font-size:1.5rem}p::first-letter{text-transform:uppercase}";

/// `heading` and `message` are shown as text, whatever they hold.
pub(super) fn page(status: StatusCode, heading: &str, message: &str) -> Response {
    let (heading, message) = (escaped(heading), escaped(message));
    let headers = [
        (header::CONTENT_TYPE, "text/html; charset=utf-8"),
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; style-src 'unsafe-inline'"),
        // The page's own address holds the authorization code.
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "no-referrer"),
        // The next login may listen on the same port, and must not be reached over this connection.
        (header::CONNECTION, "close"),
    ];
    let html = format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">\
         <meta name=\"viewport\" content=\"width=device-width\"><title>{heading}</title>\
         <style>{STYLE}</style><h1>{heading}</h1><p>{message}</p></html>\n"
    );
    let mut response = Response::new(html);
    *response.status_mut() = status;
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
