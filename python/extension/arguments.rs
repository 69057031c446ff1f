//! Reading a call's arguments. One that cannot be used is dropped, or in strict mode raises.
//!
//! Every method takes `*args` and `**kwargs`, since PyO3's own parsing raises on any mistake.

use std::time::Duration;

use hushbeat_schemas::Vocabulary;
use pyo3::exceptions::{PyException, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyString, PyTuple};

/// Items that are read of a list, which may be an endless generator.
const MAX_ITEMS: usize = 1024;

pub(crate) type Value<'a, 'py> = &'a Bound<'py, PyAny>;
pub(crate) type Args<'a, 'py> = &'a Bound<'py, PyTuple>;
pub(crate) type Kwargs<'a, 'py> = &'a Bound<'py, PyDict>;

/// Why an argument was dropped.
pub(crate) enum Bad {
    Name,
    /// What was expected in its place.
    Value(&'static str),
    /// The value's own code raised, or could not be converted.
    Raised(PyErr),
}

impl From<PyErr> for Bad {
    fn from(error: PyErr) -> Self {
        Self::Raised(error)
    }
}

/// What becomes of a bad argument.
#[derive(Clone, Copy)]
pub(crate) enum Mode {
    Lenient,
    Strict,
}

impl Mode {
    /// Gives `take` each argument that is not `None`, with its name. `names` are the positions'.
    pub(crate) fn read(
        self,
        names: &[&str],
        args: Args,
        kwargs: Option<Kwargs>,
        mut take: impl FnMut(&str, Value) -> Result<(), Bad>,
    ) -> PyResult<()> {
        let mut offer = |name: &str, value: Value| match value.is_none() {
            true => Ok(()),
            false => take(name, value).or_else(|bad| self.reject(args.py(), name, bad)),
        };
        for (position, value) in args.iter().enumerate() {
            offer(names.get(position).unwrap_or(&"*args"), &value)?;
        }
        for (name, value) in kwargs.into_iter().flatten() {
            offer(text(&name).unwrap_or("**kwargs"), &value)?;
        }
        Ok(())
    }

    /// For a method that takes nothing.
    pub(crate) fn read_none(self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        match (self, args.is_empty() && kwargs.is_none_or(|kwargs| kwargs.is_empty())) {
            (Self::Strict, false) => Err(PyTypeError::new_err("hushbeat: no argument is expected")),
            _ => Ok(()),
        }
    }

    fn reject(self, py: Python<'_>, name: &str, bad: Bad) -> PyResult<()> {
        match (self, bad) {
            // Ctrl-C, or an exit from a signal handler, is the host's own.
            (_, Bad::Raised(error)) if !error.is_instance_of::<PyException>(py) => Err(error),
            (Self::Lenient, _) => Ok(()),
            (Self::Strict, Bad::Name) => {
                Err(PyTypeError::new_err(format!("hushbeat: unexpected argument `{name}`")))
            }
            (Self::Strict, Bad::Value(expected)) => {
                Err(PyValueError::new_err(format!("hushbeat: `{name}` must be {expected}")))
            }
            (Self::Strict, Bad::Raised(cause)) => {
                let error = PyValueError::new_err(format!("hushbeat: `{name}` cannot be used"));
                error.set_cause(py, Some(cause));
                Err(error)
            }
        }
    }
}

/// Anything with `__index__`, such as NumPy's integers, but not a boolean.
pub(crate) fn large_count(value: Value) -> Result<u64, Bad> {
    match value.is_instance_of::<PyBool>() {
        true => Err(Bad::Value("a whole number")),
        false => Ok(value.extract()?),
    }
}

pub(crate) fn count(value: Value) -> Result<u32, Bad> {
    large_count(value)?.try_into().map_err(|_| Bad::Value("less than 2**32"))
}

pub(crate) fn number(value: Value) -> Result<f64, Bad> {
    let number: f64 = value.extract()?;
    let is_usable = number.is_finite() && number >= 0.0 && !value.is_instance_of::<PyBool>();
    is_usable.then_some(number).ok_or(Bad::Value("a finite number that is not negative"))
}

/// More than a year is a mistake, such as a timestamp or nanoseconds, and not a slow request.
pub(crate) fn seconds(value: Value) -> Result<Duration, Bad> {
    const YEAR_SEC: f64 = 365.0 * 86_400.0;
    let seconds = Some(number(value)?).filter(|seconds| *seconds <= YEAR_SEC);
    seconds.map(Duration::from_secs_f64).ok_or(Bad::Value("seconds, and less than a year"))
}

pub(crate) fn flag(value: Value) -> Result<bool, Bad> {
    Ok(value.extract()?)
}

pub(crate) fn text<'a>(value: Value<'a, '_>) -> Result<&'a str, Bad> {
    Ok(value.cast::<PyString>().map_err(|_| Bad::Value("a string"))?.to_str()?)
}

/// A label of the wire, or one of its aliases.
pub(crate) fn word<V: Vocabulary>(value: Value) -> Result<V, Bad> {
    V::from_spelling(text(value)?).ok_or(Bad::Value("one of the words in docs/fields.md"))
}

/// Sets a field whose vocabulary has a member, `unlisted`, for any other word.
pub(crate) fn choose<V: Vocabulary>(field: &mut V, value: Value, unlisted: V) -> Result<(), Bad> {
    // `torch.bfloat16` is no string, but prints as an alias.
    let printed = match value.get_type().fully_qualified_name()? == "torch.dtype" {
        true => value.str()?.into_any(),
        false => value.clone(),
    };
    text(&printed)?;
    *field = unlisted;
    word(&printed).map(|member| *field = member)
}

/// Visits the items of a list, a set, a dict's keys or the like. It goes on after a bad one.
pub(crate) fn each(list: Value, mut take: impl FnMut(Value) -> Result<(), Bad>) -> Result<(), Bad> {
    if list.is_instance_of::<PyString>() {
        return Err(Bad::Value("a list, not a string"));
    }
    let mut outcome = Ok(());
    for item in list.try_iter()?.take(MAX_ITEMS) {
        outcome = outcome.and(take(&item?));
    }
    outcome
}
