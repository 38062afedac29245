//! Arguments of the tools that read and change files.

use crate::Descriptor;

pub(crate) const TOOLS: &[Descriptor] = &[];
