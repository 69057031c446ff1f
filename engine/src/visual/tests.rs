//! Tests of the parts that HTTP cannot reach exactly. The routes are tested in `hushbeat-tests`.

mod diffusers;
mod executor;
mod upload;
