//! An image in a size that a model takes.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader, Limits, Rgb, RgbImage};

use crate::error::{Error, Result};

/// The most that an image's file may hold.
pub const MAX_FILE_BYTES: usize = 100 << 20;
/// The extensions of the formats that models take.
pub const EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];
/// A larger file is scaled down, and so is one with a longer side, which some models refuse.
const MAX_SENT_BYTES: usize = 1_000_000;
const MAX_SENT_SIDE: u32 = 8000;
/// Models scale an image to about this anyway.
const SCALED_SIDE: u32 = 1568;

/// An image that is ready to be sent.
pub struct Picture {
    /// Such as `image/png`.
    pub mime_type: &'static str,
    /// Its file's, or those of a smaller JPEG.
    pub bytes: Vec<u8>,
    /// Its width and height in the vault.
    pub size: (u32, u32),
    /// Those that it is sent in, if it was made anew.
    pub scaled_to: Option<(u32, u32)>,
}

impl Picture {
    /// The one in a file of these `bytes`. It is decoded in any case, since a damaged one would fail the model's whole turn.
    pub fn of(bytes: Vec<u8>) -> Result<Self> {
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

    fn prepare(bytes: Vec<u8>) -> Result<Self, ImageError> {
        let format = image::guess_format(&bytes)?;
        let mut decoder = ImageReader::with_format(Cursor::new(&bytes), format).into_decoder()?;
        Limits::default().reserve(decoder.total_bytes())?;
        let orientation = decoder.orientation()?;
        let image = DynamicImage::from_decoder(decoder)?;
        let (size, longer) = ((image.width(), image.height()), image.width().max(image.height()));
        if bytes.len() <= MAX_SENT_BYTES && longer <= MAX_SENT_SIDE {
            return Ok(Self { mime_type: format.to_mime_type(), bytes, size, scaled_to: None });
        }
        let mut side = SCALED_SIDE.min(longer);
        loop {
            let (mut scaled, mut bytes) = (image.thumbnail(side, side), Vec::new());
            scaled.apply_orientation(orientation);
            JpegEncoder::new_with_quality(&mut bytes, 85).encode_image(&on_white(&scaled))?;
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

/// A JPEG has no transparency, and black lines on nothing would come out all black.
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
        let picture = Picture::of(png.get_ref().clone()).unwrap();
        assert_eq!(
            (picture.mime_type, picture.size, picture.scaled_to),
            ("image/jpeg", (1800, 200), Some((1568, 174)))
        );
        assert!(picture.bytes.len() <= MAX_SENT_BYTES && png.get_ref().len() > MAX_SENT_BYTES);
        assert!(Picture::of(png.get_ref()[..5000].to_vec()).is_err());
    }
}
