//! Fetches a page, and turns it into text that a model can read a part at a time.
//!
//! Both the coordinator and the executor use it. Whole HTML and PDF documents are parsed by a [`Reader`], in
//! a child process with limits.

mod charset;
mod fetch;
mod html;
mod limits;
mod page;
mod pdf;
mod reader;
mod snippet;

pub use fetch::{Fetch, FetchError, Fetcher, page_url};
pub use page::{Page, PartError, as_data};
pub use pdf::{PdfText, is_pdf};
pub use reader::{Input, ReadError, Reader, reader_main};
pub use snippet::plain_text;
