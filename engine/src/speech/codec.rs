//! Decodes one packet of audio to one channel: Opus, which symphonia lacks, and all that it has.

use opus_decoder::OpusDecoder;
use symphonia::core::codecs::audio::well_known::CODEC_ID_OPUS;
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder, AudioDecoderOptions};
use symphonia::core::packet::Packet;

/// The rate that Ogg counts an Opus stream's time in, whatever it was recorded at.
const OPUS_RATE: u32 = 48_000;

pub(super) enum Codec {
    Opus { decoder: Box<OpusDecoder>, channels: usize },
    Symphonia(Box<dyn AudioDecoder>),
}

pub(super) struct Decoded {
    pub rate: u32,
    pub mono: Vec<f32>,
}

impl Codec {
    /// `None` for a codec that is not supported.
    pub(super) fn new(params: &AudioCodecParameters) -> Option<Self> {
        if params.codec == CODEC_ID_OPUS {
            let channels = params.channels.as_ref()?.count();
            let decoder = Box::new(OpusDecoder::new(OPUS_RATE, channels).ok()?);
            return Some(Self::Opus { decoder, channels });
        }
        let codecs = symphonia::default::get_codecs();
        codecs.make_audio_decoder(params, &AudioDecoderOptions::default()).ok().map(Self::Symphonia)
    }

    /// `None` for a damaged packet.
    pub(super) fn decode(&mut self, packet: &Packet) -> Option<Decoded> {
        let mut interleaved = Vec::new();
        let (rate, channels) = match self {
            Self::Opus { decoder, channels } => {
                interleaved.resize(OpusDecoder::MAX_FRAME_SIZE_48K * *channels, 0.0);
                let frames = decoder.decode_float(&packet.data, &mut interleaved, false).ok()?;
                let end = frames.saturating_sub(packet.trim_end.get() as usize);
                interleaved.truncate(end * *channels);
                interleaved.drain(..end.min(packet.trim_start.get() as usize) * *channels);
                (OPUS_RATE, *channels)
            }
            Self::Symphonia(decoder) => {
                let buffer = decoder.decode(packet).ok()?;
                buffer.copy_to_vec_interleaved(&mut interleaved);
                (buffer.spec().rate(), buffer.num_planes().max(1))
            }
        };
        let mean = |frame: &[f32]| frame.iter().sum::<f32>() / channels as f32;
        Some(Decoded { rate, mono: interleaved.chunks(channels).map(mean).collect() })
    }
}
