/* The numbers behind the maths functions, as tools/fit_maths.py computes them. */
#ifndef KG_CODEGEN_MATHS_COEFFICIENTS_H
#define KG_CODEGEN_MATHS_COEFFICIENTS_H

#include <stdint.h>

/* Each array of these holds the f32 numbers, then any for f64. */
typedef struct kg_series {
  int count;
  double terms[34];
} kg_series;

/* Constants, as sums of floats from the largest down. */
extern const kg_series kg_ln2_series[2], kg_half_pi_series[2], kg_two_thirds_series[2];
extern const kg_series kg_stirling_constant_series[2]; /* (ln 2 pi - 1) / 2 */
extern const kg_series kg_digamma_zero_series[2];      /* The positive one. */

/* The Bernoulli numbers B(2j) over (2j)!, from j = 1. */
extern const kg_series kg_euler_maclaurin_series[2];

/* Polynomials p, from the constant term up. */
extern const kg_series kg_exp_wide_series[2];     /* e^x = 1 + x p(x), |x| < ln 2 */
extern const kg_series kg_exp_narrow_series[2];   /* e^x = 1 + x + x^2 p(x), |x| < ln 2 / 2 */
extern const kg_series kg_exp_short_series[1];    /* e^x = 1 + x p(x), |x| < ln 2 / 2 */
extern const kg_series kg_exp_fine_series[1];     /* e^x = 1 + x p(x), |x| < ln 2 / 64 */
extern const kg_series kg_log1p_series[2];        /* ln(1 + x) = x + x^2 p(x), -0.29 < x < 0.41 */
extern const kg_series kg_atanh_rest_series[2];   /* 2 atanh x = 2x + 2x^3/3 + x^5 p(x^2) */
extern const kg_series kg_tanh_small_series[2];   /* tanh x = x + x^3 p(x^2), |x| < 0.26 */
extern const kg_series kg_tanh_medium_series[1];  /* likewise, |x| < 1.25 */
extern const kg_series kg_sin_series[2];          /* sin x = x + x^3 p(x^2), |x| < 0.84 */
extern const kg_series kg_cos_series[2];          /* cos x = 1 - x^2/2 + x^4 p(x^2), |x| < 0.84 */
extern const kg_series kg_atan_series[2];         /* atan x = x + x^3 p(x^2), |x| < 1 */
extern const kg_series kg_inverse_cbrt_series[2]; /* x^(-1/3) is near p(x), 0.35 < x < 2.83 */
extern const kg_series kg_erf_small_series[2];    /* erf x = x + x p(x^2), |x| < 1 */
extern const kg_series kg_erf_tail_series[2];     /* erf x = 1 - p(x)^4, 1 < x < 4 (f64: 6) */
/* erfc x = e^(-x^2) p((x - 3) / (x + 3)) / (x + 3/4), 1/2 < x < 28 */
extern const kg_series kg_erfc_series[2];
extern const kg_series kg_asin_series[2];   /* asin x = x + x^3 p(x^2), |x| < 1/2 */
extern const kg_series kg_sin_pi_series[2]; /* sin(pi x) / pi = x + x^3 p(x^2), |x| < 1/2 */
extern const kg_series kg_cot_pi_series[2]; /* pi cot(pi x) = 1/x + x p(x^2), |x| < 1/2 */
/* With w = -ln(1 - x^2), erf_inv(x) / x is 1 + p(w) up to w = 4, then sqrt w + p(sqrt w - 7/2). */
extern const kg_series kg_erf_inv_centre_series[2], kg_erf_inv_tail_series[2];
/* lgamma(x) / (x - 1)(x - 2) is p(x - 1) from 1/2 to 3/2, then p(x - 11/4) up to 4. */
extern const kg_series kg_lgamma_one_series[2], kg_lgamma_two_series[2];
/* lgamma x = (x - 1/2)(ln x - 1) + (ln 2 pi - 1) / 2 + p(1 / x^2) / x, x > 4 */
extern const kg_series kg_stirling_series[2];
/* x digamma(x) / (x - its zero) is p(x - 3/4) from 0 to 3/2, then p(x - 11/4) up to 4. */
extern const kg_series kg_digamma_low_series[2], kg_digamma_high_series[2];
/* digamma x = ln x - 1 / 2x + p(1 / x^2) / x^2, x > 4 */
extern const kg_series kg_digamma_rest_series[2];
/* i1e x is x / (2 + x p(x - 2)) up to 4, then p(16 / (x + 4) - 1) / sqrt x. */
extern const kg_series kg_i1e_near_series[2], kg_i1e_far_series[2];

/* The f32 values that two AVX-512 registers hold. */
enum { KG_PIECES = 32, KG_PIECE_TERMS = 5 };

/* 2^(i / KG_PIECES) */
extern const float kg_exp2_steps[KG_PIECES];

/* A function on [0, limit], as polynomials in x - centre. There are eight to each binade of
 * x + offset, so that sum's bits pick the piece. */
typedef struct kg_pieces {
  double offset, limit;
  float centres[KG_PIECES];
  float terms[KG_PIECE_TERMS][KG_PIECES];
} kg_pieces;

extern const kg_pieces kg_tanh_pieces, kg_erf_pieces;

/* One word of zeros, then the bits of 2 / pi. */
extern const uint32_t kg_two_over_pi_32[8];
extern const uint64_t kg_two_over_pi_64[20];

#endif
