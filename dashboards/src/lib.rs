//! The pages that the hushbeat collector serves.
