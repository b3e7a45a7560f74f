//! Splits a file into its top-level items without reading them, so that threads can share them.
//!
//! Ensures: the split depends on tokens alone, and never on how lines are laid out.

use memchr::{memchr, memchr_iter, memchr2_iter, memchr3};

use super::INSTRUCTION_BYTES;
use super::lexer::{Lexer, Name, comment_len};
use crate::{Result, parallel};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemKind {
    /// `target`, `source_filename`, `module asm`, a comdat, or what has no effect on the module.
    Setting,
    Type,
    Attributes,
    /// A variable, an alias or an ifunc.
    Variable,
    Declaration,
    Definition,
    NamedMetadata,
    Node,
}

#[derive(Clone, Copy)]
pub struct Item {
    pub kind: ItemKind,
    pub start: u32,
    pub end: u32,
    /// For a node its number, and for a global its place among the globals.
    pub index: u32,
}

#[derive(Default)]
pub struct Outline<'a> {
    pub items: Vec<Item>,
    /// The name of each global, and where that stands.
    pub globals: Vec<(Name<'a>, u32)>,
}

/// How much text is worth a job of its own.
const SHARE_BYTES: usize = 128 << 10;

/// A wrong guess may read on to the end of the file, so there are only so many.
const MOST_SHARES: usize = 32;

/// Threads start at lines that look like items. What one finds there counts only if the share before
/// it ends at just that place, as the line may be within a comment, a string or a body.
pub fn outline(start: Lexer<'_>) -> Result<Outline<'_>> {
    let starts = likely_starts(start);
    let stops = starts.iter().skip(1).map(Lexer::offset).chain([u32::MAX]);
    let shares = starts.iter().copied().zip(stops).collect();
    let guess = |(): &mut (), (from, stop)| (from, stop, outline_before(from, stop));
    let guesses = parallel::map(start.rest.len() / INSTRUCTION_BYTES, shares, || (), guess);
    let (mut whole, mut next) = (Outline::default(), start);
    for (from, stop, guess) in guesses {
        let mut share;
        (share, next) =
            if from.offset() == next.offset() { guess? } else { outline_before(next, stop)? };
        for item in share.items.iter_mut().filter(|item| item.kind != ItemKind::Node) {
            item.index += whole.globals.len() as u32;
        }
        whole.items.append(&mut share.items);
        whole.globals.append(&mut share.globals);
    }
    Ok(whole)
}

fn likely_starts(start: Lexer<'_>) -> Vec<Lexer<'_>> {
    let share_len = SHARE_BYTES.max(start.rest.len() / MOST_SHARES);
    let likely_start = |(place, share): (usize, &[u8])| {
        let looks_right = |&line: &usize| {
            matches!(share[line..], [b'!' | b'@', ..] | [b'd', b'e', b'f', b'i', b'n', b'e', ..])
        };
        let line = memchr_iter(b'\n', share).map(|end| end + 1).find(looks_right)?;
        let mut lexer = start;
        lexer.advance(place * share_len + line);
        Some(lexer)
    };
    let later = start.rest.chunks(share_len).enumerate().skip(1).filter_map(likely_start);
    [start].into_iter().chain(later).collect()
}

/// The items that start before `stop`, and the text after them.
fn outline_before(mut lexer: Lexer<'_>, stop: u32) -> Result<(Outline<'_>, Lexer<'_>)> {
    let mut outline = Outline::default();
    let mut wants_name = false;
    while !lexer.rest.is_empty() {
        let (before, start, globals) = (lexer, lexer.offset(), outline.globals.len());
        let mut index = globals as u32;
        let kind = match lexer.peek() {
            b'@' => {
                let name = lexer.name()?;
                let defines = lexer.eat(b'=');
                if std::mem::take(&mut wants_name) || defines {
                    outline.globals.push((name, start));
                }
                defines.then_some(ItemKind::Variable)
            }
            b'!' if lexer.peek_second().is_ascii_digit() => {
                index = lexer.number_after(1)?;
                lexer.eat(b'=').then_some(ItemKind::Node)
            }
            _ => other_token(&mut lexer)?,
        };
        if kind.is_none() && !outline.items.is_empty() {
            continue;
        }
        if wants_name {
            return Err(super::lexer::error_at(start, "expected a function's name before this"));
        }
        if start >= stop {
            outline.globals.truncate(globals);
            lexer = before;
            break;
        }
        let kind = kind.unwrap_or(ItemKind::Setting);
        wants_name = matches!(kind, ItemKind::Declaration | ItemKind::Definition);
        if let Some(last) = outline.items.last_mut() {
            last.end = start;
        }
        outline.items.push(Item { kind, start, end: start, index });
    }
    if let Some(last) = outline.items.last_mut() {
        last.end = lexer.offset();
    }
    if wants_name { Err(lexer.expected("a function's name")) } else { Ok((outline, lexer)) }
}

/// Passes a token or a group in brackets, and says which item it starts.
fn other_token(lexer: &mut Lexer<'_>) -> Result<Option<ItemKind>> {
    let if_defined = match lexer.peek() {
        b'(' | b'[' | b'{' => return skip_group(lexer).map(|()| None),
        b'"' => return skip_string(lexer).map(|()| None),
        b'%' => lexer.name().map(|_| ItemKind::Type)?,
        b'$' | b'^' => lexer.name().map(|_| ItemKind::Setting)?,
        b'!' if !matches!(lexer.peek_second(), b'{' | b'"' | ..=b' ') => {
            lexer.metadata_name().map(|_| ItemKind::NamedMetadata)?
        }
        _ => {
            let word = lexer.peek_word();
            lexer.advance(word.len().max(1));
            return Ok(match word {
                b"define" => Some(ItemKind::Definition),
                b"declare" => Some(ItemKind::Declaration),
                b"attributes" => Some(ItemKind::Attributes),
                b"target" if lexer.peek() != b'(' => Some(ItemKind::Setting),
                b"source_filename" | b"module" | b"deplibs" => Some(ItemKind::Setting),
                b"uselistorder" | b"uselistorder_bb" => Some(ItemKind::Setting),
                _ => None,
            });
        }
    };
    Ok(lexer.eat(b'=').then_some(if_defined))
}

fn skip_string(lexer: &mut Lexer<'_>) -> Result<()> {
    let len =
        memchr(b'"', &lexer.rest[1..]).ok_or_else(|| lexer.error("this string has no end"))?;
    lexer.advance(len + 2);
    Ok(())
}

/// Passes the bracket here and everything up to its partner.
pub fn skip_group(lexer: &mut Lexer<'_>) -> Result<()> {
    let open = lexer.peek();
    let len = group_len(lexer.rest, open).ok_or_else(|| {
        let error = lexer.error(format!("this `{}` is never closed", char::from(open)));
        error.with_help("check that the file is whole, and that each string in it has an end")
    })?;
    lexer.advance(len);
    Ok(())
}

fn group_len(text: &[u8], open: u8) -> Option<usize> {
    let close = if open == b'(' { b')' } else { open.wrapping_add(2) };
    let (mut at, mut stop, mut depth) = (1, 0, 1usize);
    'search: loop {
        if stop < at {
            stop = at + memchr3(close, b'"', b';', &text[at..])?;
        }
        for hit in memchr2_iter(open, b'/', &text[at..stop]).map(move |hit| at + hit) {
            if text[hit] == open {
                depth += 1;
            } else if text[hit + 1] == b'*' {
                at = hit + comment_len(&text[hit..])?;
                continue 'search;
            }
        }
        at = stop
            + match text[stop] {
                b'"' => memchr(b'"', &text[stop + 1..])? + 2,
                b';' => comment_len(&text[stop..])?,
                _ if depth == 1 => return Some(stop + 1),
                _ => {
                    depth -= 1;
                    1
                }
            };
    }
}
