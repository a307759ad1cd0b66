// Decodes a slice, as pictures.hpp lays it out, into what a canvas can draw.

const JPEG_BLOCK = 8;

/** The bits of a profile's `marks`. */
const MARKS = { gland: 1, target: 2, prediction: 4, reconstruction: 8 };

/** The slices follow this script in the file. */
const slicesRead = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));

const sliceRecord = (record, slice) => byId(`slice-${record.index}-${slice}`);

/** Sets the one scale of every case's uncertainty. */
const highUncertainty =
  calibration?.highUncertainty ||
  median(cases.map((record) => record.view?.peakUncertainty).filter((peak) => peak > 0));

const fromBase64 = (text) => new Blob([Uint8Array.from(atob(text), (byte) => byte.charCodeAt(0))]);

async function inflate(blob) {
  const stream = blob.stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** Marching squares around each class above 0, in pixels of the picture. */
function contour(labels, { width, height }) {
  const at = (x, y) => (x >= 0 && y >= 0 && x < width && y < height ? labels[y * width + x] : 0);
  const path = new Path2D();
  for (let y = 0; y <= height; y++) {
    for (let x = 0; x <= width; x++) {
      // Clockwise around the corner at (x, y); edge i lies between pixels i and i + 1.
      const pixels = [at(x - 1, y - 1), at(x, y - 1), at(x, y), at(x - 1, y)];
      if (pixels.every((label) => label === pixels[0])) continue;
      const edges = [[x, y - 0.5], [x + 0.5, y], [x, y + 0.5], [x - 0.5, y]];
      for (const label of new Set(pixels.filter(Boolean))) {
        edges
          .filter((_, i) => (pixels[i] === label) !== (pixels[(i + 1) % 4] === label))
          .forEach((point, i) => (i % 2 ? path.lineTo(...point) : path.moveTo(...point)));
      }
    }
  }
  return path;
}

/** Clear up to half of the high uncertainty, and densest from twice it. */
function glow(levels, { width, height, uncertaintyUnit }, colour) {
  const image = new ImageData(width, height);
  levels.forEach((level, i) => {
    const strength = clamp(((level * uncertaintyUnit) / highUncertainty - 0.5) / 1.5, 0, 1);
    image.data[4 * i + 3] = 145 * strength;
  });
  const context = html("canvas", { width, height }).getContext("2d");
  context.putImageData(image, 0, 0);
  context.globalCompositeOperation = "source-in";
  context.fillStyle = colour;
  context.fillRect(0, 0, width, height);
  return context.canvas;
}

async function decodeSlice(record, slice, glowColour) {
  const { view } = record;
  const [jpeg, deflated] = sliceRecord(record, slice).text.split(" ").map(fromBase64);
  const [tiles, bytes] = await Promise.all([createImageBitmap(jpeg), inflate(deflated)]);
  const pixels = view.width * view.height;
  const plane = (index) => bytes.subarray(index * pixels, (index + 1) * pixels);
  const pitch = Math.ceil(view.height / JPEG_BLOCK) * JPEG_BLOCK;
  const cut = (_, tile) => createImageBitmap(tiles, 0, tile * pitch, view.width, view.height);
  return {
    tiles: await Promise.all(Array.from({ length: tiles.height / pitch }, cut)),
    gland: contour(plane(0), view),
    target: contour(plane(1), view),
    prediction: contour(plane(2), view),
    uncertainty: glow(plane(3), view, glowColour),
  };
}
