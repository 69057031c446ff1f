//! What the two kinds of load share: how an attempt ends, and the model that it leaves.

use std::sync::Arc;

use hushbeat_client::{Instance, ModelComponent};
use pyo3::prelude::*;

use crate::arguments::{Args, Bad, Kwargs, Value, word};
use crate::guard::{BlockEnd, Slot};
use crate::session::Shared;

/// One of the client's two load guards.
pub(crate) trait Attempt {
    fn succeed(self) -> Instance;
    fn fail(self, component: ModelComponent);
    fn discard(self);
}

pub(crate) struct Load<A> {
    pub(crate) session: Arc<Shared>,
    pub(crate) attempt: Slot<A>,
    model: Slot<Instance>,
}

impl<A: Attempt> Load<A> {
    pub(crate) fn new(session: &Arc<Shared>, attempt: A) -> Self {
        Self {
            session: Arc::clone(session),
            attempt: Slot::new(Some(attempt), A::discard),
            model: Slot::new(None, Instance::discard),
        }
    }

    pub(crate) fn succeed(&self) {
        if let Some(attempt) = self.attempt.take() {
            self.model.replace(Some(attempt.succeed()));
            self.session.note_loaded();
        }
    }

    pub(crate) fn fail(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        let mut component = ModelComponent::Unclassified;
        self.session.mode.read(&["component"], args, kwargs, |name, value| match name {
            "component" => word(value).map(|word| component = word),
            _ => Err(Bad::Name),
        })?;
        self.fail_in(component);
        Ok(())
    }

    fn fail_in(&self, component: ModelComponent) {
        if let Some(attempt) = self.attempt.take() {
            attempt.fail(component);
        }
    }

    pub(crate) fn discard(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        if let Some(attempt) = self.attempt.take() {
            attempt.discard();
        }
        self.session.mode.read_none(args, kwargs)
    }

    pub(crate) fn unload(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        drop(self.model.take());
        self.session.mode.read_none(args, kwargs)
    }

    pub(crate) fn leave_block(&self, exception: Value) {
        match BlockEnd::of(exception) {
            BlockEnd::Returned => self.succeed(),
            BlockEnd::Failed(_) => self.fail_in(ModelComponent::Unclassified),
            BlockEnd::Interrupted => {
                if let Some(attempt) = self.attempt.take() {
                    self.session.note_interrupted_load();
                    attempt.discard();
                }
            }
        }
    }
}

/// Gives a load's class the methods that both kinds have, beside its `own`. The class's module
/// must have a `Draft` that starts with the client's guard.
macro_rules! load_methods {
    ($class:ident { $($own:tt)* }) => {
        impl $crate::load::Attempt for Draft {
            fn succeed(self) -> hushbeat_client::Instance {
                self.0.succeed()
            }

            fn fail(self, component: hushbeat_client::ModelComponent) {
                self.0.fail(component);
            }

            fn discard(self) {
                self.0.discard();
            }
        }

        #[pymethods]
        impl $class {
            $($own)*

            /// Ends it in failure, naming the part that failed: `load.fail("weights")`.
            #[pyo3(signature = (*args, **kwargs))]
            fn fail(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
                self.0.fail(args, kwargs)
            }

            /// Ends it without saying how it went.
            #[pyo3(signature = (*args, **kwargs))]
            fn discard(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
                self.0.discard(args, kwargs)
            }

            /// Says that the model is gone. Until then it counts as active.
            #[pyo3(signature = (*args, **kwargs))]
            fn unload(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
                self.0.unload(args, kwargs)
            }

            fn __enter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
                this
            }

            fn __exit__(&self, _kind: Value, exception: Value, _traceback: Value) {
                self.0.leave_block(exception);
            }
        }
    };
}
pub(crate) use load_methods;
