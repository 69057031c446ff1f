//! A small, real inference engine on candle: the reference host of the hushbeat client.
