//! Arguments of the tools that start or look at processes.

use crate::Descriptor;

pub(crate) const TOOLS: &[Descriptor] = &[];
