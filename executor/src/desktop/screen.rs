//! A connection to an X display: its windows, its pointer and its focus. Everything here blocks.

use std::{sync::Arc, time::Duration};

use longarm_toolspec::screens::Button;
use serde::Serialize;
use x11rb::{
    CURRENT_TIME,
    connection::Connection,
    errors::{ConnectError, ConnectionError, ReplyError},
    protocol::{
        xproto::{
            self, AtomEnum, ConfigureWindowAux, ConnectionExt as _, EventMask, InputFocus, MapState,
            StackMode, Window,
        },
        xtest::ConnectionExt as _,
    },
    rust_connection::RustConnection,
};

/// A display that someone has grabbed answers nobody else.
const ANSWER_WAIT: Duration = Duration::from_secs(120);
/// The widest or tallest picture. Providers shrink larger ones, which would put clicks in the wrong place.
const MAX_SIDE: u16 = 2000;
const MAX_WINDOWS: usize = 100;

#[derive(Debug, thiserror::Error)]
pub enum ScreenError {
    #[error("The display is gone ({0}). The next call starts afresh.")]
    Lost(String),
    #[error("{0}")]
    Other(String),
}

pub type Result<T, E = ScreenError> = std::result::Result<T, E>;

impl From<ConnectionError> for ScreenError {
    fn from(error: ConnectionError) -> Self {
        Self::Lost(error.to_string())
    }
}

impl From<ConnectError> for ScreenError {
    fn from(error: ConnectError) -> Self {
        Self::Other(format!("The display cannot be opened: {error}"))
    }
}

impl From<ReplyError> for ScreenError {
    fn from(error: ReplyError) -> Self {
        match error {
            ReplyError::ConnectionError(error) => error.into(),
            ReplyError::X11Error(error) => {
                Self::Other(format!("The display refused: {:?}", error.error_kind))
            }
        }
    }
}

impl From<String> for ScreenError {
    fn from(text: String) -> Self {
        Self::Other(text)
    }
}

pub struct Screen {
    pub(super) x: RustConnection,
    pub(super) root: Window,
    pub(super) is_real: bool,
    /// Keycodes that had no meaning when it was opened.
    pub(super) spare_keys: Vec<u8>,
}

/// A top-level window, in the picture's pixels.
#[derive(Serialize)]
pub struct Shown {
    #[serde(skip)]
    id: Window,
    pub class: String,
    pub title: String,
    pub x: i32,
    pub y: i32,
    pub width: u16,
    pub height: u16,
}

/// Runs `work` on a thread where it may block.
pub async fn in_time<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    match tokio::time::timeout(ANSWER_WAIT, tokio::task::spawn_blocking(work)).await {
        Ok(Ok(outcome)) => outcome,
        _ => Err(ScreenError::Lost("it stopped answering".into())),
    }
}

impl Screen {
    pub fn new(x: RustConnection, number: usize, is_real: bool) -> Result<Arc<Self>> {
        let root = x.setup().roots.get(number).ok_or(ConnectError::InvalidScreen)?.root;
        let mut screen = Self { x, root, is_real, spare_keys: Vec::new() };
        screen.spare_keys = screen.keymap()?.spare();
        Ok(Arc::new(screen))
    }

    pub async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let this = Arc::clone(self);
        let outcome = in_time(move || {
            // Nothing here wants events, and they would pile up.
            while this.x.poll_for_event()?.is_some() {}
            work(&this)
        })
        .await;
        if let Err(ScreenError::Lost(_)) = &outcome {
            super::socket::shut_down(self.x.stream()).ok();
        }
        outcome
    }

    /// The picture's width and height, and how many of the display's pixels each of its own spans.
    pub fn size(&self) -> Result<(u16, u16, u16)> {
        let root = self.x.get_geometry(self.root)?.reply()?;
        let scale = root.width.max(root.height).div_ceil(MAX_SIDE).max(1);
        Ok((root.width / scale, root.height / scale, scale))
    }

    /// From the bottom to the top.
    pub fn windows(&self) -> Result<Vec<Shown>> {
        let listed = self.x.get_property(
            false,
            self.root,
            self.atom("_NET_CLIENT_LIST_STACKING")?,
            AtomEnum::WINDOW,
            0,
            1024,
        )?;
        let ids: Vec<_> = match listed.reply()?.value32() {
            Some(ids) => ids.collect(),
            None => self.x.query_tree(self.root)?.reply()?.children,
        };
        let (_, _, scale) = self.size()?;
        // A window may close while it is being asked about.
        let mut shown: Vec<_> =
            ids.iter().rev().filter_map(|id| self.shown(*id, scale).ok()?).take(MAX_WINDOWS).collect();
        shown.reverse();
        Ok(shown)
    }

    fn shown(&self, id: Window, scale: u16) -> Result<Option<Shown>> {
        let attributes = self.x.get_window_attributes(id)?.reply()?;
        if attributes.map_state != MapState::VIEWABLE || attributes.override_redirect {
            return Ok(None);
        }
        let property = |name: &str| -> Result<String> {
            let reply = self.x.get_property(false, id, self.atom(name)?, AtomEnum::ANY, 0, 64)?.reply()?;
            let value = String::from_utf8_lossy(&reply.value);
            Ok(value.split('\0').rfind(|part| !part.is_empty()).unwrap_or_default().to_owned())
        };
        let title = property("_NET_WM_NAME")?;
        let size = self.x.get_geometry(id)?.reply()?;
        let corner = self.x.translate_coordinates(id, self.root, 0, 0)?.reply()?;
        Ok(Some(Shown {
            id,
            class: property("WM_CLASS")?,
            title: if title.is_empty() { property("WM_NAME")? } else { title },
            x: i32::from(corner.dst_x) / i32::from(scale),
            y: i32::from(corner.dst_y) / i32::from(scale),
            width: size.width / scale,
            height: size.height / scale,
        }))
    }

    fn atom(&self, name: &str) -> Result<u32> {
        Ok(self.x.intern_atom(false, name.as_bytes())?.reply()?.atom)
    }

    fn has_window_manager(&self) -> Result<bool> {
        let wanted = self.x.get_window_attributes(self.root)?.reply()?.all_event_masks;
        Ok(wanted.contains(EventMask::SUBSTRUCTURE_REDIRECT))
    }

    /// Does a window manager's work where there is none: raises the topmost window that `is_wanted`, and gives
    /// it the focus. False if there is no such window.
    pub fn focus(&self, is_wanted: impl Fn(&Shown) -> bool) -> Result<bool> {
        let Some(window) = self.windows()?.into_iter().rfind(is_wanted) else { return Ok(false) };
        if !self.has_window_manager()? && self.x.get_input_focus()?.reply()?.focus != window.id {
            self.x.configure_window(window.id, &ConfigureWindowAux::new().stack_mode(StackMode::ABOVE))?;
            self.x.set_input_focus(InputFocus::POINTER_ROOT, window.id, CURRENT_TIME)?;
            self.rest()?;
        }
        Ok(true)
    }

    /// Waits until the server has everything, and then gives programs a moment to take it in.
    pub(super) fn rest(&self) -> Result<()> {
        self.x.get_input_focus()?.reply()?;
        std::thread::sleep(Duration::from_millis(150));
        Ok(())
    }

    pub(super) fn fake(&self, kind: u8, detail: u8) -> Result<()> {
        self.x.xtest_fake_input(kind, detail, CURRENT_TIME, self.root, 0, 0, 0)?;
        Ok(())
    }

    pub fn click(&self, x: u16, y: u16, button: Button) -> Result<()> {
        let (width, height, scale) = self.size()?;
        if x >= width || y >= height {
            return Err(
                format!("({x}, {y}) is outside the desktop, which is {width} by {height} pixels.").into()
            );
        }
        let on_display = |at: u16| (at * scale + scale / 2).cast_signed();
        self.x.xtest_fake_input(
            xproto::MOTION_NOTIFY_EVENT,
            0,
            CURRENT_TIME,
            self.root,
            on_display(x),
            on_display(y),
            0,
        )?;
        let under = self.x.query_pointer(self.root)?.reply()?.child;
        self.focus(|window| window.id == under)?;
        let (number, times) = match button {
            Button::Left => (1, 1),
            Button::Double => (1, 2),
            Button::Middle => (2, 1),
            Button::Right => (3, 1),
            Button::ScrollUp => (4, 5),
            Button::ScrollDown => (5, 5),
        };
        for _ in 0..times {
            self.fake(xproto::BUTTON_PRESS_EVENT, number)?;
            self.fake(xproto::BUTTON_RELEASE_EVENT, number)?;
        }
        self.rest()
    }
}
