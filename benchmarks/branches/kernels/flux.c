/* Fluxes of an isothermal gas through the faces of a mesh. Face f lies between cells f and f + 1. */
#include <math.h>

enum { FACE_FLUID, FACE_WALL, FACE_FAR_FIELD };

void flux(int nfaces, const int *type, const float *rho, const float *mom, float sound, float far_rho,
          float *rho_flux, float *mom_flux)
{
    const float c2 = sound * sound;

    for (int f = 0; f < nfaces; f++) {
        float u = mom[f] / rho[f];

        switch (type[f]) {
        case FACE_FLUID: {
            float v = mom[f + 1] / rho[f + 1];
            float wave = sound + 0.5f * fabsf(u + v);
            rho_flux[f] = 0.5f * (mom[f] + mom[f + 1] - wave * (rho[f + 1] - rho[f]));
            mom_flux[f] = 0.5f * (mom[f] * u + mom[f + 1] * v + c2 * (rho[f] + rho[f + 1])
                                  - wave * (mom[f + 1] - mom[f]));
            break;
        }
        case FACE_WALL: {
            float mach = u / sound;
            float shock = 0.5f * (mach + sqrtf(mach * mach + 4.0f));
            rho_flux[f] = 0.0f;
            mom_flux[f] = c2 * rho[f] * shock * shock;
            break;
        }
        default: {
            float mean = sqrtf(rho[f] * far_rho);
            float leaving = 0.5f * (u + sound * (rho[f] - far_rho) / mean);
            rho_flux[f] = mean * leaving;
            mom_flux[f] = mean * (leaving * leaving + c2);
            break;
        }
        }
    }
}
