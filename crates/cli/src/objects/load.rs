//! Reads the files of `--objects` in pieces, on several threads.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::{mem, slice};

use anyhow::{Context, Result, anyhow, bail};
use crd_guard_input::{
    Cutter, Document, Dumped, Error, Kinds, MAX_BYTES, PIECE_BYTES, Piece, Refusal, Source, empty_dump,
};

use super::dump::{Dump, NO_TEMPORARY_FILE};
use crate::input::files;
use crate::parallel::{Submit, in_order};

const READ_BYTES: usize = 64 << 10;
const PIPE_BYTES_HELD: usize = 1 << 20;

pub fn load(paths: &[PathBuf], threads: NonZeroUsize) -> Result<Dump> {
    let mut loader = Loader { dump: Dump::default(), threads, file: Progress::default() };
    for path in paths {
        match files::with_objects(path)?.as_slice() {
            [pipe] if pipe == files::STDIN || !pipe.is_file() => loader.add_pipe(pipe)?,
            files => loader.add_files(files)?,
        }
    }
    loader.dump.leave_out_repeats()?;
    Ok(loader.dump)
}

struct Loader {
    dump: Dump,
    threads: NonZeroUsize,
    file: Progress,
}

/// What the pieces of the current file have given.
#[derive(Default)]
struct Progress {
    first_object: usize,
    documents: usize,
    kinds: Kinds,
}

/// The position of a file that cannot be read in pieces, and why.
type Irregular = (usize, Error);

impl Loader {
    fn add_files(&mut self, mut paths: &[PathBuf]) -> Result<()> {
        while let Some((position, why)) = self.add_in_pieces(paths, &mut |path| Ok(Box::new(File::open(path)?)))?
            && let Some([path, later @ ..]) = paths.get(position..)
        {
            self.add_whole(files::read(path), why)?;
            paths = later;
        }
        Ok(())
    }

    /// A pipe cannot be read again, so as much is copied as could be read whole.
    fn add_pipe(&mut self, path: &PathBuf) -> Result<()> {
        let name = files::name_of(path);
        let mut pipe: Box<dyn Read> = if path == files::STDIN {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(path).context(name.clone())?)
        };
        let mut copy = tempfile::spooled_tempfile(PIPE_BYTES_HELD);
        io::copy(&mut pipe.by_ref().take(MAX_BYTES as u64 + 1), &mut copy)
            .and_then(|_| copy.rewind())
            .with_context(|| format!("{name}: cannot be read, or {NO_TEMPORARY_FILE}"))?;
        let mut all = Some(Read::by_ref(&mut copy).chain(pipe));
        let mut open = |_: &Path| Ok(Box::new(all.take().ok_or(io::ErrorKind::BrokenPipe)?) as Box<dyn Read>);
        let irregular = self.add_in_pieces(slice::from_ref(path), &mut open)?;
        drop(all);
        let Some((_, why)) = irregular else { return Ok(()) };
        copy.rewind()?;
        self.add_whole(files::decode(&name, copy), why)
    }

    /// Stops at the first file that cannot be read so.
    fn add_in_pieces<'r>(
        &mut self,
        paths: &[PathBuf],
        open: &mut dyn FnMut(&Path) -> io::Result<Box<dyn Read + 'r>>,
    ) -> Result<Option<Irregular>> {
        let outcome = in_order(
            self.threads,
            |submit| {
                for (position, path) in paths.iter().enumerate() {
                    let name = files::name_of(path);
                    let text = files::unpacked(&name, open(path).with_context(|| name.clone())?)?;
                    let mut submit = |(piece, is_last), bytes| submit((position, piece, is_last), bytes);
                    if cut(&name, text, &mut submit)?.is_break() {
                        break;
                    }
                }
                Ok(None)
            },
            |(position, piece, is_last): (usize, Piece, bool)| (position, piece.read(), is_last),
            |(position, read, is_last)| {
                let added = match read {
                    Ok(dumped) => self.add(dumped),
                    Err(Refusal::Final(error)) => Err(error.into()),
                    Err(Refusal::InPieces(why)) => return ControlFlow::Break(Ok(Some((position, why)))),
                };
                let ended = paths.get(position).filter(|_| is_last);
                let added = added.and_then(|()| ended.map_or(Ok(()), |path| self.end_file(&files::name_of(path))));
                added.map_or_else(|error| ControlFlow::Break(Err(error)), ControlFlow::Continue)
            },
        );
        let (ControlFlow::Break(result) | ControlFlow::Continue(result)) = outcome;
        result
    }

    /// In place of what the file's pieces gave.
    fn add_whole(&mut self, source: Result<Source>, why: Error) -> Result<()> {
        self.dump.leave_out(self.file.first_object..self.dump.count());
        self.file = Progress::default();
        let whole = source.and_then(|source| Ok(Document::parse(&source)?)).map_err(|error| {
            match error.downcast_ref::<Error>().filter(|error| error.cause.contains("than the limit of")) {
                Some(limit) => anyhow!("{why}; and the file cannot be read whole: {}", limit.cause),
                None => error,
            }
        });
        self.add(Dumped::of(whole?)?)?;
        self.end_file(&why.file)
    }

    fn add(&mut self, Dumped { documents, objects, kinds }: Dumped) -> Result<()> {
        self.file.documents += documents;
        self.file.kinds.merge(kinds);
        objects.into_iter().try_for_each(|object| self.dump.add(object))
    }

    fn end_file(&mut self, name: &str) -> Result<()> {
        let file = mem::replace(&mut self.file, Progress { first_object: self.dump.count(), ..Progress::default() });
        if file.documents == 0 {
            bail!(empty_dump(name));
        }
        self.dump.kinds.merge(file.kinds);
        Ok(())
    }
}

/// Submits each piece, with whether it is the last.
fn cut(name: &str, mut text: impl Read, submit: Submit<(Piece, bool)>) -> Result<ControlFlow<()>> {
    let mut submit = |piece: Piece, is_last| {
        let bytes = piece.bytes();
        submit((piece, is_last), bytes)
    };
    let (mut cutter, mut bytes) = (Cutter::new(name, PIECE_BYTES), Vec::with_capacity(READ_BYTES));
    while text.by_ref().take(READ_BYTES as u64).read_to_end(&mut bytes).with_context(|| name.to_owned())? > 0 {
        if cutter.push(&bytes)?.into_iter().try_for_each(|piece| submit(piece, false)).is_break() {
            return Ok(ControlFlow::Break(()));
        }
        bytes.clear();
    }
    Ok(submit(cutter.finish()?, true))
}
