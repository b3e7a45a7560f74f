//! Splits a file into its top-level items without reading them, so that threads can share them.
//!
//! Ensures: the split depends on tokens alone, and never on how lines are laid out.

use memchr::{memchr, memchr2_iter, memchr3};

use super::lexer::{Lexer, Name, comment_len};
use crate::Result;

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

pub fn outline(mut lexer: Lexer<'_>) -> Result<Outline<'_>> {
    let mut outline = Outline::default();
    let mut wants_name = false;
    while !lexer.rest.is_empty() {
        let start = lexer.offset();
        let mut index = outline.globals.len() as u32;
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
        let kind = kind.unwrap_or(ItemKind::Setting);
        wants_name = matches!(kind, ItemKind::Declaration | ItemKind::Definition);
        if let Some(last) = outline.items.last_mut() {
            last.end = start;
        }
        outline.items.push(Item { kind, start, end: start + lexer.rest.len() as u32, index });
    }
    if let Some(last) = outline.items.last_mut() {
        last.end = lexer.offset();
    }
    if wants_name { Err(lexer.expected("a function's name")) } else { Ok(outline) }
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
