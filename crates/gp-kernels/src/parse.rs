//! The grammar of kernel text.
//!
//! ```text
//! sum      = term {"+" term}
//! term     = [name ":"] factor {"*" factor}
//! factor   = "(" sum ")" | param | family ["(" [argument {"," argument}] ")"]
//! argument = "on" "=" (column | list of column) | name "=" (param | list of param)
//! param    = number | "auto" | "fixed(" param ")" | wrapper "(" param "," number "," number ")"
//! wrapper  = "bounded" | "log_normal" | "gamma"
//! ```

use std::str::FromStr;

use winnow::ascii::{dec_uint, float, multispace0};
use winnow::combinator::{alt, cut_err, delimited, eof, fail, opt, peek, repeat, terminated};
use winnow::error::{ContextError, ErrMode};
use winnow::token::{none_of, one_of, take_while};
use winnow::{ModalResult, Parser};

use crate::{Column, Error, KernelSpec, MAX_DEPTH, Param, Prior, Values, auto, bounded, fixed};

/// The longest kernel text.
pub const MAX_TEXT_BYTES: usize = 1 << 20;

/// A failure's context is what was expected there.
type Failure = ErrMode<ContextError<&'static str>>;
type Parsed<T> = ModalResult<T, ContextError<&'static str>>;

pub(crate) fn kernel(text: &str) -> Result<KernelSpec, Error> {
    whole(text, "`+`, `*` or the end", |input| sum(input, 0))
}

impl FromStr for Param {
    type Err = Error;

    /// Reads a parameter as it is written in kernel text.
    fn from_str(text: &str) -> Result<Self, Error> {
        whole(text, "the end", |input| param(input, 0))
    }
}

pub(crate) fn is_identifier(name: &str) -> bool {
    (identifier, eof).parse(name).is_ok() && name.trim() == name
}

fn whole<T>(
    text: &str,
    after: &'static str,
    parser: impl FnMut(&mut &str) -> Parsed<T>,
) -> Result<T, Error> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(Error::TooLarge { what: "kernel text's size in bytes", limit: MAX_TEXT_BYTES });
    }
    delimited(multispace0, parser, eof.context(after)).parse(text).map_err(|error| {
        let (before, rest) = text.split_at(error.offset());
        let near: String = rest.chars().take(20).collect();
        Error::Syntax {
            position: before.chars().count() + 1,
            found: if rest.is_empty() { "its end".into() } else { format!("`{near}`") },
            expected: error.inner().context().next().unwrap_or(&"something else").to_string(),
        }
    })
}

fn sum(input: &mut &str, depth: usize) -> Parsed<KernelSpec> {
    // A named sum inside a product takes two pairs of parentheses.
    if depth > 2 * MAX_DEPTH {
        return expected(
            "less deeply nested parentheses, as a kernel has at most 32 levels",
            input,
        );
    }
    Ok(combine("sum", series(input, '+', |input| term(input, depth))?))
}

fn term(input: &mut &str, depth: usize) -> Parsed<KernelSpec> {
    let label = opt(terminated(name, symbol(':'))).parse_next(input)?;
    let product = combine("product", series(input, '*', |input| factor(input, depth))?);
    Ok(KernelSpec { name: label.or(product.name), ..product })
}

fn combine(family: &str, parts: Vec<KernelSpec>) -> KernelSpec {
    match <[_; 1]>::try_from(parts) {
        Ok([only]) => only,
        Err(parts) => KernelSpec::composite(family, parts),
    }
}

fn factor(input: &mut &str, depth: usize) -> Parsed<KernelSpec> {
    if accept(input, '(')? {
        let inner = sum(input, depth + 1)?;
        return require(input, ')', "`+`, `*` or `)`").map(|()| inner);
    }
    if let Some(variance) = opt(|input: &mut &str| param(input, 0)).parse_next(input)? {
        return Ok(KernelSpec::constant(variance));
    }
    let family = identifier.context("a kernel, a variance or `(`").parse_next(input)?;
    let mut leaf = KernelSpec { family: family.into(), ..KernelSpec::default() };
    if accept(input, '(')? && !accept(input, ')')? {
        series(input, ',', |input| argument(input, &mut leaf))?;
        require(input, ')', "`,` or `)`")?;
    }
    Ok(leaf)
}

fn argument(input: &mut &str, leaf: &mut KernelSpec) -> Parsed<()> {
    let what = "a parameter's name, as in `length_scale=2`";
    let key = peek(identifier).context(what).parse_next(input)?;
    if leaf.values.contains_key(key) || (key == "on" && leaf.on.is_some()) {
        return expected("each parameter only once", input);
    }
    identifier(input)?;
    require(input, '=', "`=`")?;
    if key == "on" {
        leaf.on = Some(list(input, column)?.map_or_else(|| column(input).map(|c| vec![c]), Ok)?);
    } else {
        let values = values(input)?;
        leaf.values.insert(key.into(), values);
    }
    Ok(())
}

fn values(input: &mut &str) -> Parsed<Values> {
    let params = |input: &mut &str| list(input, |input| param(input, 0));
    if opt(("fixed", multispace0, symbol('('), peek('['))).parse_next(input)?.is_some() {
        let all = params(input)?.into_iter().flatten().map(fixed).collect();
        return require(input, ')', "`)`").map(|()| Values::Each(all));
    }
    params(input)?.map_or_else(|| param(input, 0).map(Values::One), |all| Ok(Values::Each(all)))
}

fn param(input: &mut &str, depth: usize) -> Parsed<Param> {
    let keyword = |word: &str| ["auto", "fixed", "bounded", "log_normal", "gamma"].contains(&word);
    let wrapper = match opt(identifier.verify(keyword)).parse_next(input)? {
        None => return number(input).map(Param::from),
        Some("auto") => return Ok(auto()),
        Some(_) if depth >= 3 => return expected("a number", input),
        Some(wrapper) => wrapper,
    };
    require(input, '(', "`(`")?;
    let inner = cut_err(|input: &mut &str| param(input, depth + 1)).parse_next(input)?;
    let mut next = || {
        require(input, ',', "`,`: this takes a value and two more numbers")?;
        cut_err(number).parse_next(input)
    };
    let param = match wrapper {
        "fixed" => fixed(inner),
        "bounded" => bounded(inner, next()?..=next()?),
        "gamma" => inner.with_prior(Prior::Gamma { shape: next()?, rate: next()? }),
        _ => inner.with_prior(Prior::LogNormal { median: next()?, sd_log: next()? }),
    };
    require(input, ')', "`)`").map(|()| param)
}

fn column(input: &mut &str) -> Parsed<Column> {
    let index = terminated(dec_uint, multispace0).map(Column::Index);
    let what = "a column's name, in quotes if it has spaces, or its position";
    alt((index, name.map(Column::Name))).context(what).parse_next(input)
}

/// An identifier, or text in quotes with its own quotes doubled.
fn name(input: &mut &str) -> Parsed<String> {
    let quoted = |quote: char| {
        let character = alt((none_of(quote), (quote, quote).value(quote)));
        delimited(quote, repeat(0.., character), symbol(quote))
    };
    alt((identifier.map(String::from), quoted('"'), quoted('\''))).parse_next(input)
}

fn identifier<'a>(input: &mut &'a str) -> Parsed<&'a str> {
    let first = one_of(|c: char| c.is_alphabetic() || c == '_');
    let rest = take_while(0.., |c: char| c.is_alphanumeric() || c == '_' || c == '.');
    terminated((first, rest).take(), multispace0).parse_next(input)
}

fn number(input: &mut &str) -> Parsed<f64> {
    // `float` alone would read the start of a name such as `infinite` as a number.
    let start = peek(one_of(('0'..='9', '.', '-')));
    delimited(start, float, multispace0).context("a number").parse_next(input)
}

/// `[a, b, …]`, or nothing if the input does not start with `[`.
fn list<T>(input: &mut &str, item: impl FnMut(&mut &str) -> Parsed<T>) -> Parsed<Option<Vec<T>>> {
    if !accept(input, '[')? {
        return Ok(None);
    }
    let items = series(input, ',', item)?;
    require(input, ']', "`,` or `]`").map(|()| Some(items))
}

/// One or more items. Unlike winnow's `separated`, it reports a bad item where it is.
fn series<T>(
    input: &mut &str,
    separator: char,
    mut item: impl FnMut(&mut &str) -> Parsed<T>,
) -> Parsed<Vec<T>> {
    let mut items = vec![item(input)?];
    while accept(input, separator)? {
        items.push(item(input)?);
    }
    Ok(items)
}

fn symbol<'a>(symbol: char) -> impl Parser<&'a str, (), Failure> {
    (symbol, multispace0).void()
}

fn accept(input: &mut &str, wanted: char) -> Parsed<bool> {
    Ok(opt(symbol(wanted)).parse_next(input)?.is_some())
}

fn require(input: &mut &str, wanted: char, what: &'static str) -> Parsed<()> {
    cut_err(symbol(wanted)).context(what).parse_next(input)
}

fn expected<T>(what: &'static str, input: &mut &str) -> Parsed<T> {
    cut_err(fail).context(what).parse_next(input)
}
