//! Decodes a file so that encoding it again gives back every byte.

use std::{
    fs::File,
    io::{self, Read, Seek},
    path::Path,
};

use encoding_rs::WINDOWS_1252;

use crate::files::error::{FileError, Result};

/// How much of a large file's start tells its encoding.
const SAMPLE_BYTES: usize = 64 << 10;
/// A stray byte in UTF-8 is held as this private-use code point plus the byte.
const STRAY_BYTES: u32 = 0x10_FF00;
const BOM: char = '\u{feff}';

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::files) enum Encoding {
    #[default]
    Utf8,
    /// UTF-8 with some bytes that are not.
    DamagedUtf8,
    Utf16Le,
    Utf16Be,
    /// Windows-1252, which gives every byte a character. It covers Latin-1, and lets an ASCII edit of a
    /// file in any other legacy encoding leave the rest alone.
    Latin1,
}

impl Encoding {
    /// `None` for binary data. `bytes` may be cut anywhere.
    pub fn detect(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0xFF, 0xFE, 0, 0, ..] => return None,
            [0xFF, 0xFE, ..] => return Some(Self::Utf16Le),
            [0xFE, 0xFF, ..] => return Some(Self::Utf16Be),
            _ => {}
        }
        if memchr::memchr(0, bytes).is_some() {
            return [Self::Utf16Le, Self::Utf16Be].into_iter().find(|order| order.reads_as_prose(bytes));
        }
        match std::str::from_utf8(bytes) {
            Ok(_) => return Some(Self::Utf8),
            Err(error) if error.error_len().is_none() && bytes.len() == SAMPLE_BYTES => {
                return Some(Self::Utf8);
            }
            Err(_) => {}
        }
        let (mut good, mut bad) = (0, 0);
        for chunk in bytes.utf8_chunks() {
            good += chunk.valid().chars().filter(|character| !character.is_ascii()).count();
            bad += chunk.invalid().len();
        }
        Some(if good >= bad || bytes.starts_with(b"\xEF\xBB\xBF") { Self::DamagedUtf8 } else { Self::Latin1 })
    }

    /// UTF-16 with no BOM is only believed if it is mostly ASCII and has no control characters.
    fn reads_as_prose(self, bytes: &[u8]) -> bool {
        let plain = self.units(bytes).filter(|unit| (0x09..0x7F).contains(unit)).count();
        let has_controls = self.units(bytes).any(|unit| unit < 0x20 && !b"\t\n\r".contains(&(unit as u8)));
        bytes.len().is_multiple_of(2) && !has_controls && plain * 10 >= bytes.len() / 2 * 8
    }

    fn units(self, bytes: &[u8]) -> impl Iterator<Item = u16> {
        let read = if self == Self::Utf16Be { u16::from_be_bytes } else { u16::from_le_bytes };
        bytes.as_chunks().0.iter().map(move |pair| read(*pair))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Utf8 | Self::DamagedUtf8 => "UTF-8",
            Self::Utf16Le | Self::Utf16Be => "UTF-16",
            Self::Latin1 => "Latin-1",
        }
    }

    /// Set where a line feed is not one byte, so that the file must be converted before it is split.
    pub fn wide(self) -> Option<&'static encoding_rs::Encoding> {
        match self {
            Self::Utf16Le => Some(encoding_rs::UTF_16LE),
            Self::Utf16Be => Some(encoding_rs::UTF_16BE),
            _ => None,
        }
    }

    pub fn decode(self, bytes: &[u8]) -> String {
        match self {
            Self::Utf8 => String::from_utf8_lossy(bytes).into(),
            Self::Latin1 => WINDOWS_1252.decode_without_bom_handling(bytes).0.into(),
            Self::Utf16Le | Self::Utf16Be => char::decode_utf16(self.units(bytes))
                .map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER))
                .collect(),
            Self::DamagedUtf8 => {
                let stray = |byte: &u8| char::from_u32(STRAY_BYTES + u32::from(*byte));
                let chunks = bytes.utf8_chunks();
                chunks
                    .flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().iter().filter_map(stray)))
                    .collect()
            }
        }
    }

    /// Fails with the first character that the encoding lacks.
    pub fn encode(self, text: &str) -> Result<Vec<u8>, char> {
        Ok(match self {
            Self::Utf8 => text.into(),
            Self::Utf16Le => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            Self::Latin1 => match WINDOWS_1252.encode(text) {
                (bytes, _, false) => bytes.into(),
                _ => {
                    let lacks = |character: &char| WINDOWS_1252.encode(character.encode_utf8(&mut [0; 4])).2;
                    return Err(text.chars().find(lacks).unwrap_or(char::REPLACEMENT_CHARACTER));
                }
            },
            Self::DamagedUtf8 => {
                let mut bytes = Vec::with_capacity(text.len());
                for character in text.chars() {
                    match u32::from(character).checked_sub(STRAY_BYTES) {
                        Some(stray) => bytes.push(stray as u8),
                        None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
                    }
                }
                bytes
            }
        })
    }
}

/// A file's text, and how to store other text in the same way.
#[derive(Clone, Default)]
pub(in crate::files) struct TextFile {
    pub text: String,
    pub encoding: Encoding,
    pub bom: bool,
}

impl TextFile {
    /// `None` for binary data.
    pub fn from_sample(bytes: &[u8]) -> Option<Self> {
        let encoding = Encoding::detect(bytes)?;
        let mut text = encoding.decode(bytes);
        let bom = text.starts_with(BOM);
        if bom {
            text.remove(0);
        }
        Some(Self { text, encoding, bom })
    }

    /// Decodes a whole file. One that could not be written back as it is counts as binary.
    pub fn decode(bytes: &[u8], path: &Path) -> Result<Self> {
        let is_exact = |file: &Self| file.encode(&file.text, path).is_ok_and(|again| again == bytes);
        Self::from_sample(bytes).filter(is_exact).ok_or_else(|| FileError::Binary(path.into()))
    }

    /// The bytes of this file if it held `text`.
    pub fn encode(&self, text: &str, path: &Path) -> Result<Vec<u8>> {
        let encoded =
            if self.bom { self.encoding.encode(&format!("{BOM}{text}")) } else { self.encoding.encode(text) };
        encoded.map_err(|character| {
            FileError::Invalid(format!(
                "{} is stored as {}, which has no {character:?}. Leave that out, or convert the file first.",
                path.display(),
                self.encoding.name()
            ))
        })
    }
}

/// The start of a file, which is then rewound.
pub(in crate::files) fn sample(mut file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(SAMPLE_BYTES as u64).read_to_end(&mut bytes)?;
    file.rewind()?;
    Ok(bytes)
}

/// Decodes a piece of a file whose line feeds are single bytes. `whole` is what the file's start suggested,
/// which may have been all ASCII.
pub(in crate::files) fn for_display(bytes: &[u8], whole: Encoding) -> String {
    let is_latin1 = whole == Encoding::Latin1 || Encoding::detect(bytes) == Some(Encoding::Latin1);
    let text = if is_latin1 { Encoding::Latin1 } else { Encoding::Utf8 }.decode(bytes);
    text.strip_prefix(BOM).map(str::to_owned).unwrap_or(text)
}
