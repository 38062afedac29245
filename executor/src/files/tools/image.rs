//! `view_image`: hands an image to a model that can see.

use longarm_proto::{CallResult, Image, MAX_MESSAGE_BYTES};
use longarm_toolspec::files::ViewImage;
use serde_json::json;

use super::{Call, FileTool, shown, success};
use crate::files::error::{FileError, Result};

impl FileTool for ViewImage {
    fn run(self, call: &Call) -> Result<CallResult> {
        let place = call.workspace.locate(&self.path)?;
        let path = shown(place.path());
        let limit = call.config.max_image_bytes.min(MAX_MESSAGE_BYTES as u64 * 3 / 4);
        let (bytes, _) = place.read(limit, "max_image_bytes")?;
        // By content, since providers reject an image whose stated type is wrong.
        let media_type = match &bytes[..] {
            [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1A, b'\n', ..] => "image/png",
            [0xFF, 0xD8, 0xFF, ..] => "image/jpeg",
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "image/gif",
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
            _ => return Err(FileError::Invalid(format!("{path} is not a PNG, JPEG, GIF or WebP image."))),
        };
        let text = format!("{path} ({media_type}, {} bytes)", bytes.len());
        let mut result = success(text, json!({"path": path, "media_type": media_type, "size": bytes.len()}))?;
        result.images.push(Image { media_type: media_type.into(), data: bytes.into() });
        Ok(result)
    }
}
