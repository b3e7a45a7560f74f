//! What a job gives.

use spv_ir::{Error, LlvmVersion, Module, Result, text};

/// The bytes of a result, in the pieces that threads made.
pub struct Output {
    /// To be written one after the other.
    pub pieces: Vec<Vec<u8>>,
    /// Freeing a large module takes time that a process about to end can save.
    _spent: Box<dyn Send + Sync>,
}

impl Output {
    /// Joins the pieces.
    pub fn into_bytes(self) -> Vec<u8> {
        self.pieces.concat()
    }
}

/// A result that, if it is IR text, is still to be printed, and so may yet be refused.
pub struct Draft {
    output: Output,
    unprinted: Option<(Box<Module>, LlvmVersion)>,
}

impl Draft {
    pub(crate) fn of_pieces(pieces: Vec<Vec<u8>>, spent: impl Send + Sync + 'static) -> Self {
        Self { output: Output { pieces, _spent: Box::new(spent) }, unprinted: None }
    }

    pub(crate) fn of_text(module: Module, version: LlvmVersion) -> Self {
        Self { unprinted: Some((Box::new(module), version)), ..Self::of_pieces(Vec::new(), ()) }
    }

    /// Prints what is left to print, after which nothing is refused. Gives all the pieces.
    pub fn print(&mut self) -> Result<&[Vec<u8>]> {
        if let Some((module, version)) = &self.unprinted {
            let pieces = text::print(module, *version)?;
            *self = Self::of_pieces(pieces, self.unprinted.take());
        }
        Ok(&self.output.pieces)
    }

    /// Gives `take` the pieces in order, as they are printed. That is quicker than
    /// [`Draft::print`] and takes less memory, but an error may come after some of them.
    pub fn stream<E: From<Error> + Send>(
        &self,
        mut take: impl FnMut(&[u8]) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        match &self.unprinted {
            Some((module, version)) => text::stream(module, *version, |piece| take(&piece)),
            None => self.output.pieces.iter().try_for_each(|piece| take(piece)),
        }
    }

    pub(crate) fn finish(mut self) -> Result<Output> {
        self.print()?;
        Ok(self.output)
    }
}

impl From<Vec<u8>> for Draft {
    fn from(bytes: Vec<u8>) -> Self {
        Self::of_pieces(vec![bytes], ())
    }
}
