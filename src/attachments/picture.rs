//! Validates an image, and scales it to a size that a model accepts.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader, Limits, Rgb, RgbImage};

use crate::error::{Error, Result};

/// The size limit of an image's file.
pub const MAX_FILE_BYTES: usize = 100 << 20;
/// The extensions of the formats that models accept.
pub const EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];
/// A larger file is scaled down.
const MAX_SENT_BYTES: usize = 1_000_000;
/// An image with a longer side is scaled down, since some models refuse it.
const MAX_SENT_SIDE: u32 = 8000;
/// The longer side of a scaled image. Models scale an image to about this size anyway.
const SCALED_SIDE: u32 = 1568;
const JPEG_QUALITY: u8 = 85;

/// An image that is ready to be sent.
pub struct Picture {
    /// Such as `image/png`.
    pub mime_type: &'static str,
    /// The bytes of the original file, or of a smaller JPEG.
    pub bytes: Vec<u8>,
    /// The width and height of the original.
    pub size: (u32, u32),
    /// The width and height of the smaller JPEG, or `None` if the original is sent.
    pub scaled_to: Option<(u32, u32)>,
}

impl Picture {
    /// Prepares the image file in `bytes` for sending. Even a small image is decoded, since a damaged one would fail
    /// the model's whole turn.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        Self::prepare(bytes).map_err(|error| match error {
            ImageError::Limits(_) => Error::refused(
                "The image is over the limit of 512 MB of pixels.",
                "Ask the user for a smaller copy.",
            ),
            _ => Error::refused(
                "The image is damaged, or is no PNG, JPEG, GIF or WebP.",
                "Ask the user for another copy.",
            ),
        })
    }

    /// Decodes `bytes`, and keeps them if they are within the limits. Otherwise encodes ever smaller JPEGs until one
    /// fits.
    fn prepare(bytes: Vec<u8>) -> Result<Self, ImageError> {
        let format = image::guess_format(&bytes)?;
        let mut decoder = ImageReader::with_format(Cursor::new(&bytes), format).into_decoder()?;
        // This fails before the pixels are decoded if they would need too much memory.
        Limits::default().reserve(decoder.total_bytes())?;
        let orientation = decoder.orientation()?;
        let image = DynamicImage::from_decoder(decoder)?;
        let size = (image.width(), image.height());
        let longer_side = image.width().max(image.height());
        if bytes.len() <= MAX_SENT_BYTES && longer_side <= MAX_SENT_SIDE {
            return Ok(Self { mime_type: format.to_mime_type(), bytes, size, scaled_to: None });
        }
        let mut side = SCALED_SIDE.min(longer_side);
        loop {
            let mut scaled = image.thumbnail(side, side);
            scaled.apply_orientation(orientation);
            let mut bytes = Vec::new();
            JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY).encode_image(&on_white(&scaled))?;
            if bytes.len() <= MAX_SENT_BYTES {
                return Ok(Self {
                    mime_type: "image/jpeg",
                    bytes,
                    size,
                    scaled_to: Some((scaled.width(), scaled.height())),
                });
            }
            side = side * 3 / 4;
        }
    }
}

/// Blends `image` onto a white background. A JPEG has no transparency, so black lines on a transparent background would
/// otherwise become an all-black image.
fn on_white(image: &DynamicImage) -> RgbImage {
    let image = image.to_rgba8();
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = image.get_pixel(x, y).0.map(u32::from);
        Rgb([red, green, blue].map(|colour| (255 - (255 - colour) * alpha / 255) as u8))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_image_is_scaled_and_a_damaged_one_is_refused() {
        let mut rng = fastrand::Rng::with_seed(1);
        let noise = RgbImage::from_fn(1800, 200, |_, _| Rgb([rng.u8(..), rng.u8(..), rng.u8(..)]));
        let mut png = Cursor::new(Vec::new());
        noise.write_to(&mut png, image::ImageFormat::Png).unwrap();
        let picture = Picture::from_bytes(png.get_ref().clone()).unwrap();
        assert_eq!(
            (picture.mime_type, picture.size, picture.scaled_to),
            ("image/jpeg", (1800, 200), Some((1568, 174)))
        );
        assert!(picture.bytes.len() <= MAX_SENT_BYTES && png.get_ref().len() > MAX_SENT_BYTES);
        assert!(Picture::from_bytes(png.get_ref()[..5000].to_vec()).is_err());
    }
}
