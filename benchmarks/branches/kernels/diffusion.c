/* One step of edge-preserving diffusion. Nothing flows across the image's border. */
void diffusion(float *out, const float *in, int width, int height, float rate)
{
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            int at = y * width + x;
            float here = in[at];
            float west = x > 0 ? in[at - 1] - here : 0.0f;
            float east = x < width - 1 ? in[at + 1] - here : 0.0f;
            float north = y > 0 ? in[at - width] - here : 0.0f;
            float south = y < height - 1 ? in[at + width] - here : 0.0f;
            float edge = west * west + east * east + north * north + south * south;

            out[at] = here + rate * (west + east + north + south) / (1.0f + edge);
        }
    }
}
