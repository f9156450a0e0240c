/* Written by tools/fit_maths.py; change that and run it again. */
#include "codegen/maths/coefficients.h"

const kg_series kg_ln2_series[2] = {{2, {0x1.62e43p-1, -0x1.05c61p-29}},
                                    {2, {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56}}};

const kg_series kg_half_pi_series[2] = {
    {3, {0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50}},
    {3, {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110}}};

const kg_series kg_two_thirds_series[2] = {{2, {0x1.555556p-1, -0x1.555556p-26}},
                                           {2, {0x1.5555555555555p-1, 0x1.5555555555555p-55}}};

const kg_series kg_stirling_constant_series[2] = {
    {2, {0x1.acfe3ap-2, -0x1.e6d052p-27}}, {2, {0x1.acfe390c97d69p-2, 0x1.3494bc9001442p-56}}};

const kg_series kg_digamma_zero_series[2] = {{2, {0x1.762d86p+0, 0x1.ab5f2p-27}},
                                             {2, {0x1.762d86356be3fp+0, 0x1.b86a722197829p-54}}};

const kg_series kg_euler_maclaurin_series[2] = {
    {4, {0x1.555556p-4, -0x1.6c16c2p-10, 0x1.1566acp-15, -0x1.bbd77ap-21}},
    {9,
     {0x1.5555555555555p-4, -0x1.6c16c16c16c17p-10, 0x1.1566abc011567p-15, -0x1.bbd779334ef0bp-21,
      0x1.66a8f2bf70ebep-26, -0x1.22805d644267fp-31, 0x1.d6db2c4e09162p-37, -0x1.7da4e1f79955cp-42,
      0x1.355871d652e9ep-47}}};

const kg_series kg_exp_wide_series[2] = {
    {7,
     {0x1p+0, 0x1.00000cp-1, 0x1.555512p-3, 0x1.5549e2p-5, 0x1.11274cp-7, 0x1.71c332p-10,
      0x1.9b9aacp-13}},
    {13,
     {0x1.fffffffffffffp-1, 0x1.ffffffffffff2p-2, 0x1.555555555562bp-3, 0x1.5555555556a74p-5,
      0x1.1111111103696p-7, 0x1.6c16c169a7e09p-10, 0x1.a01a01b8153dap-13, 0x1.a01a059ca6fd3p-16,
      0x1.71de2643afc3bp-19, 0x1.27e1bcd1f3b14p-22, 0x1.ae738ea02cf0cp-26, 0x1.217f6ebee0747p-29,
      0x1.5dd8db761c3e8p-33}}};

const kg_series kg_exp_narrow_series[2] = {
    {5, {0x1.fffffep-2, 0x1.5554b4p-3, 0x1.5556fp-5, 0x1.12256p-7, 0x1.6b9ecp-10}},
    {10,
     {0x1.0000000000005p-1, 0x1.555555555554ap-3, 0x1.55555555521efp-5, 0x1.1111111115c26p-7,
      0x1.6c16c17ef223dp-10, 0x1.a01a01836c4e2p-13, 0x1.a019a74597cacp-16, 0x1.71de6c9ec56ecp-19,
      0x1.28a2031ee74e4p-22, 0x1.ae91e4411add4p-26}}};

const kg_series kg_exp_short_series[1] = {
    {5, {0x1.fffffp-1, 0x1.fffdc2p-2, 0x1.555c8ap-3, 0x1.573b72p-5, 0x1.0efa1cp-7}}};

const kg_series kg_exp_fine_series[1] = {{2, {0x1.0000f6p+0, 0x1.0000ap-1}}};

const kg_series kg_log1p_series[2] = {
    {8,
     {-0x1.fffffap-2, 0x1.5556f2p-2, -0x1.0004aap-2, 0x1.98d314p-3, -0x1.535b6cp-3, 0x1.318156p-3,
      -0x1.250d84p-3, 0x1.65ec82p-4}},
    {20,
     {-0x1.0000000000003p-1, 0x1.555555555552p-2,  -0x1.fffffffffdec4p-3, 0x1.99999999a102p-3,
      -0x1.55555556e3aa9p-3, 0x1.2492492275c1cp-3, -0x1.fffffef61b735p-4, 0x1.c71c71c53a913p-4,
      -0x1.9999c9134e1ep-4,  0x1.745d4756fe3c4p-4, -0x1.5550751c92118p-4, 0x1.3b0aa16278c28p-4,
      -0x1.24dc1f9620213p-4, 0x1.11d9c333cf701p-4, -0x1.fb744cf34c693p-5, 0x1.cfa629393f585p-5,
      -0x1.d12b0ab97bccep-5, 0x1.0b5e6bede84c5p-4, -0x1.ebd4fe6f1d7f3p-5, 0x1.acbef5d95d225p-6}}};

const kg_series kg_atanh_rest_series[2] = {
    {3, {0x1.999ap-2, 0x1.24527ep-2, 0x1.dfa1aep-3}},
    {8,
     {0x1.9999999999996p-2, 0x1.2492492492f52p-2, 0x1.c71c71c59657cp-3, 0x1.745d18297bf76p-3,
      0x1.3b1364bcd71c2p-3, 0x1.1120715e798c4p-3, 0x1.de3d0c94c68c2p-4, 0x1.eac94f034f004p-4}}};

const kg_series kg_tanh_small_series[2] = {
    {3, {-0x1.555506p-2, 0x1.10d95p-3, -0x1.a3a71p-5}},
    {7,
     {-0x1.55555555554bp-2, 0x1.11111110f2948p-3, -0x1.ba1ba17d2c1cp-5, 0x1.664f2b987e8d2p-6,
      -0x1.2266da92473a3p-7, 0x1.d4c323c418647p-9, -0x1.56c099dc9e36cp-10}}};

const kg_series kg_tanh_medium_series[1] = {
    {8,
     {-0x1.555528p-2, 0x1.110984p-3, -0x1.b93bd2p-5, 0x1.5fe64p-6, -0x1.077e16p-7, 0x1.4a9a0cp-9,
      -0x1.1f5f1p-11, 0x1.e7e7e4p-15}}};

const kg_series kg_sin_series[2] = {
    {3, {-0x1.55553ep-3, 0x1.11046cp-7, -0x1.985676p-13}},
    {7,
     {-0x1.5555555555555p-3, 0x1.111111111107bp-7, -0x1.a01a01a003db1p-13, 0x1.71de3a3d0c421p-19,
      -0x1.ae643ab07f8f4p-26, 0x1.6113e1c37a63ep-33, -0x1.a55eb39510cfdp-41}}};

const kg_series kg_cos_series[2] = {
    {3, {0x1.555544p-5, -0x1.6c08bap-10, 0x1.98fbbap-16}},
    {6,
     {0x1.555555555553dp-5, -0x1.6c16c16c1335bp-10, 0x1.a01a0199e5e1ap-16, -0x1.27e4f61de9d73p-22,
      0x1.1ee8ad6c7fb89p-29, -0x1.8f117009333a2p-37}}};

const kg_series kg_atan_series[2] = {
    {9,
     {-0x1.55553ep-2, 0x1.9991eap-3, -0x1.2420fap-3, 0x1.c092e2p-4, -0x1.582118p-4, 0x1.da8afap-5,
      -0x1.fe5a6ap-6, 0x1.652c9ep-7, -0x1.d55fap-10}},
    {20, {-0x1.5555555555525p-2,  0x1.99999999954cdp-3,  -0x1.249249237cd76p-3,
          0x1.c71c717f58359p-4,   -0x1.745d11a78ba73p-4, 0x1.3b136654d1f18p-4,
          -0x1.110e4f36ce6b1p-4,  0x1.e1bb91eda80d4p-5,  -0x1.ae5e20b8d6215p-5,
          0x1.82d9dadde6cdcp-5,   -0x1.59a1a16e402fp-5,  0x1.2c29eda81fbacp-5,
          -0x1.e9ed0dde4b29p-6,   0x1.682df56cd4c79p-6,  -0x1.c775c62e6d268p-7,
          0x1.d796b632bf03cp-8,   -0x1.7a18635391d5cp-9, 0x1.b3cec2696976fp-11,
          -0x1.3f12711388c9ap-13, 0x1.bbb78e30041a3p-17}}};

const kg_series kg_inverse_cbrt_series[2] = {
    {5, {0x1.e50f6cp+0, -0x1.c5c624p+0, 0x1.3ca7a6p+0, -0x1.ad6f7ap-2, 0x1.b65a8ep-5}},
    {5,
     {0x1.e50f6cc1d229ep+0, -0x1.c5c625da88703p+0, 0x1.3ca7a82d9decfp+0, -0x1.ad6f7d870bb4ep-2,
      0x1.b65a914cc7e36p-5}}};

const kg_series kg_erf_small_series[2] = {
    {7,
     {0x1.06eba8p-3, -0x1.81273ep-2, 0x1.ce2ce6p-4, -0x1.b7f71ap-6, 0x1.53f226p-8, -0x1.a35184p-11,
      0x1.4772b4p-14}},
    {12,
     {0x1.06eba8214db68p-3, -0x1.812746b03799dp-2, 0x1.ce2f21a03f88fp-4, -0x1.b82ce311a8022p-6,
      0x1.565bccee8b248p-8, -0x1.c02daea6432abp-11, 0x1.f9a294a868f9dp-14, -0x1.f4c807e8a5e5fp-17,
      0x1.b969888ffaf39p-20, -0x1.5b7f7cd636b42p-23, 0x1.d3773e25b9d76p-27,
      -0x1.a0e5d9c78f3fcp-31}}};

const kg_series kg_erf_tail_series[2] = {
    {8,
     {0x1.0123d8p+0, -0x1.37f9acp-2, -0x1.1fb1ep-4, -0x1.6b7a3ap-5, 0x1.01aff6p-4, -0x1.5bc434p-6,
      0x1.925656p-9, -0x1.606136p-13}},
    {22, {0x1.fffffc8dec216p-1,   -0x1.20dd2c3ed1959p-2,  -0x1.e8f2298695574p-4,
          0x1.fb34ea21d6d55p-7,   0x1.3098cd5314591p-6,   -0x1.31ac68ae80a09p-10,
          -0x1.07fd1ea61505dp-9,  0x1.269e4367fe98fp-12,  0x1.3522bd87cf1c2p-14,
          -0x1.128d121b3cda9p-20, -0x1.ad51d7bc7dd33p-17, 0x1.970e8a11bbe7p-18,
          -0x1.405bba0b7b663p-19, 0x1.b8b58db8185e8p-21,  -0x1.bbfb683f5164ap-23,
          0x1.2f49b6761c6e8p-25,  -0x1.09ea809edaeb9p-28, 0x1.f90cf7b5885f9p-33,
          -0x1.382601c7fa693p-43, -0x1.2d3587efbb5f1p-40, 0x1.4c913dcc2a816p-44,
          -0x1.fadad9124911bp-50}}};

const kg_series kg_erfc_series[2] = {
    {11,
     {0x1.57aea6p-1, -0x1.31e85ap-3, 0x1.342ba8p-5, 0x1.bf2ef2p-6, -0x1.55a822p-5, 0x1.cbaa86p-6,
      -0x1.642c82p-7, 0x1.76568ap-10, 0x1.c600c4p-11, -0x1.55bacp-12, -0x1.0fe224p-14}},
    {23,
     {0x1.57aea5550735ap-1,  -0x1.31e8582c4b703p-3,  0x1.342e7214b0689p-5,   0x1.bf2da2b8c04c1p-6,
      -0x1.55c5f6623d575p-5, 0x1.cbaaed426a811p-6,   -0x1.627bbcedfb13ap-7,  0x1.79ea5214e1051p-10,
      0x1.a0d9ca29abf2p-11,  -0x1.8cfe49401de9ep-12, -0x1.32bc52f7072bfp-15, 0x1.f1bc0f290fef3p-15,
      0x1.01b5c88970b5dp-21, -0x1.3f736db77a55p-17,  -0x1.bc9550558151ap-25, 0x1.be5aa4d6e9d75p-20,
      0x1.f7a7ffa52a674p-24, -0x1.43181da07c9a5p-22, -0x1.d6519a4fdcb09p-25, 0x1.af60b6eb36786p-25,
      0x1.eb5f3dbac761dp-27, -0x1.8c8c49161af7bp-28, -0x1.c145245ec1e09p-30}}};

const kg_series kg_asin_series[2] = {
    {5, {0x1.5555c8p-3, 0x1.33020cp-4, 0x1.747aa8p-5, 0x1.8c49e6p-6, 0x1.59522cp-5}},
    {12,
     {0x1.5555555555391p-3, 0x1.333333336e5acp-4, 0x1.6db6db42936e8p-5, 0x1.f1c72c311dc1p-6,
      0x1.6e89f4f57918bp-6, 0x1.1c6bd75f3110ep-6, 0x1.c6fe85ac41696p-7, 0x1.8ebe1d6e4c2c4p-7,
      0x1.abf85b35bcdb8p-8, 0x1.3fd94a9c15439p-6, -0x1.09a92088416f4p-6, 0x1.055f4be41f1cbp-5}}};

const kg_series kg_erf_inv_centre_series[2] = {
    {9,
     {-0x1.d203bap-4, 0x1.db2a42p-3, 0x1.7a541ap-7, -0x1.30d576p-9, -0x1.24abc8p-13, 0x1.c461e8p-15,
      -0x1.ef2904p-23, -0x1.d90d9cp-21, 0x1.268892p-24}},
    {20, {-0x1.d203b725884aap-4,  0x1.db29fb2fee596p-3,   0x1.7a72e72c292e5p-7,
          -0x1.3211026026fd1p-9,  -0x1.0c86b765ca947p-13, 0x1.87013da1e5ed3p-15,
          0x1.0f214da929cbcp-19,  -0x1.0fda75f04a7e6p-20, -0x1.3e15ce450239cp-25,
          0x1.827e6a1991354p-26,  0x1.152d50e42266fp-30,  -0x1.7cbf4395a9705p-31,
          0x1.3636ac473e8f3p-34,  -0x1.8b3ba9e6c8719p-36, 0x1.84cef865c4723p-37,
          -0x1.847c55e72b3a6p-39, 0x1.c076d0f629751p-42,  -0x1.3aab9a3b479bdp-45,
          0x1.fb995d81805f6p-50,  -0x1.6defba57d8782p-55}}};

const kg_series kg_erf_inv_tail_series[2] = {
    {10,
     {-0x1.50ecd8p-3, 0x1.e2e4aap-8, 0x1.ad265p-9, -0x1.0d72d6p-9, 0x1.27166ep-10, -0x1.6e4c78p-11,
      0x1.40cd3p-12, -0x1.1fe8ccp-12, 0x1.bda2d8p-13, 0x1.f448b6p-14}},
    {34, {-0x1.50ecdd46cee82p-3,  0x1.e2ec29befd9aep-8,   0x1.ad81627d26195p-9,
          -0x1.0e6cab0df0e6fp-9,  0x1.1ea49da10c1d6p-10,  -0x1.6470b56aeacc9p-11,
          0x1.c3b245ac20e33p-12,  -0x1.d80be2f2e73bfp-13, 0x1.48eeef00ef448p-14,
          -0x1.6fe5a0f32578ep-18, -0x1.c124df056b365p-17, 0x1.3bbea69c26c1dp-17,
          -0x1.80d4f81949769p-19, -0x1.41a0942c27ff6p-23, 0x1.3650760e29538p-21,
          -0x1.21271dd6089c9p-22, 0x1.71b7fe166a10fp-25,  0x1.40a1999cda447p-26,
          -0x1.fd41cb7a306a7p-27, 0x1.455c85ae32951p-28,  -0x1.1ee3dfc7f816p-31,
          -0x1.9a38802fe8fadp-32, 0x1.6ad40f4024f42p-32,  -0x1.22f4acb07d944p-33,
          0x1.eeb9a689879d2p-38,  0x1.5f0337bd003cdp-36,  -0x1.34549f5eccf0cp-37,
          0x1.1466fc3bf8f29p-41,  0x1.978234e2832b9p-41,  -0x1.01468841b9764p-42,
          0x1.7ade3facb96e7p-47,  0x1.0faf8f891bcc3p-47,  -0x1.ce5b598ca9c42p-50,
          0x1.df763f60db5efp-54}}};

const kg_series kg_sin_pi_series[2] = {
    {4, {-0x1.a51a5ap+0, 0x1.9f993ap-1, -0x1.860772p-3, 0x1.94f96ap-6}},
    {8,
     {-0x1.a51a6625307d3p+0, 0x1.9f9cb402bc429p-1, -0x1.86a8e4720a1ddp-3, 0x1.ac6805cc89c07p-6,
      -0x1.33816997ca63p-9, 0x1.3746a18adb38bp-13, -0x1.d3e6a60934435p-18, 0x1.07439f0fd30c2p-22}}};

const kg_series kg_cot_pi_series[2] = {
    {7,
     {-0x1.a51a6ap+1, -0x1.151108p+1, -0x1.04c554p+1, -0x1.f6704ap+0, -0x1.33f56cp+1,
      -0x1.31ab96p-3, -0x1.7b1262p+2}},
    {14,
     {-0x1.a51a6625307c4p+1, -0x1.151322ac7f92ep+1, -0x1.0470984ab7a9fp+1, -0x1.010b37143c47bp+1,
      -0x1.00411d3b3a3aap+1, -0x1.0011eb1c3688dp+1, -0x1.ffc7a074922b1p+0, -0x1.01906ecd98dc8p+1,
      -0x1.e4ccaa84fff03p+0, -0x1.539e6080e252p+1, 0x1.9810a6accb4bap-1, -0x1.41930d436180fp+3,
      0x1.8c6d12ac9dbd8p+3, -0x1.e2cabee6e4d75p+3}}};

const kg_series kg_lgamma_one_series[2] = {
    {13,
     {0x1.2788dp-1, -0x1.f6465ap-3, 0x1.3e537cp-3, -0x1.d7a432p-4, 0x1.7a12fap-4, -0x1.3c7cb4p-4,
      0x1.0d2cd6p-4, -0x1.eb917cp-5, 0x1.ef8d04p-5, -0x1.2d41ecp-5, 0x1.673376p-7, -0x1.3dc3c4p-4,
      0x1.9acdb4p-4}},
    {28,
     {0x1.2788cfc6fb619p-1,  -0x1.f6465978d46e9p-3, 0x1.3e54520481e49p-3, -0x1.d7a3e6a8f23dep-4,
      0x1.79cf9c4c5f9cfp-4,  -0x1.3cb1f9d3adebdp-4, 0x1.115549e65a68dp-4, -0x1.e1824702610e2p-5,
      0x1.ae8a9912ed815p-5,  -0x1.85792977fc18ep-5, 0x1.639f6442571efp-5, -0x1.4736ea36e5639p-5,
      0x1.2f00411ddeeddp-5,  -0x1.1a1f854e25b38p-5, 0x1.0846382325b4ap-5, -0x1.f10cdea8e4a3cp-6,
      0x1.cda4066db3e59p-6,  -0x1.b0f1c0785b9ddp-6, 0x1.d0051a6ef1f06p-6, -0x1.cdd7613eb809dp-6,
      0x1.4790def78832fp-7,  -0x1.47beef153a81ap-8, 0x1.06e4ebd8d1689p-4, -0x1.2818a9ba5d97bp-4,
      -0x1.0d9b0e0a2e9d9p-4, 0x1.3fbd14c4aae07p-4,  0x1.ad688431e9339p-4, -0x1.c2fee63a1da29p-4}}};

const kg_series kg_lgamma_two_series[2] = {
    {12,
     {0x1.72c20ap-2, -0x1.0d3a38p-4, 0x1.06a628p-6, -0x1.21a25ep-8, 0x1.55b062p-10, -0x1.a3ff7cp-12,
      0x1.094accp-13, -0x1.59a8d6p-15, 0x1.a798a8p-17, -0x1.05d2aap-18, 0x1.31f3ep-19,
      -0x1.c4adeep-21}},
    {26,
     {0x1.72c2097ce3928p-2,  -0x1.0d3a377b6e721p-4,  0x1.06a6ddd8fb3dep-6,  -0x1.21a2b60f167fap-8,
      0x1.558c905f583fcp-10, -0x1.a405795e7b9d6p-12, 0x1.09b50a46a53fep-13, -0x1.57154677da3f4p-15,
      0x1.c1c2271a49f1ep-17, -0x1.2a42b1fec1503p-18, 0x1.8f4137f99e697p-20, -0x1.0d368ad8164f9p-21,
      0x1.6d30a5e8df863p-23, -0x1.f2263b45e2e77p-25, 0x1.563f524e6abf7p-26, -0x1.d580db66f3ca2p-28,
      0x1.3c9b36000935bp-29, -0x1.bed87a0ba7fd6p-31, 0x1.5190478a8c121p-32, -0x1.a50d87ebd823ap-34,
      0x1.03ef6716e1627p-35, -0x1.084f344898f1dp-36, 0x1.921a8af45db07p-39, 0x1.6ce3d53585b63p-43,
      0x1.6036314f1a766p-40, -0x1.3dae2c21ed0b1p-41}}};

const kg_series kg_stirling_series[2] = {
    {3, {0x1.555552p-4, -0x1.6bdd66p-9, 0x1.81b59cp-11}},
    {9,
     {0x1.5555555555549p-4, -0x1.6c16c16bb5d1p-9, 0x1.a019ffe1547edp-11, -0x1.381295d3190f5p-11,
      0x1.b90dd8df2a88cp-11, -0x1.f0c142a5529aep-10, 0x1.7a87cb1be3af5p-8, -0x1.25a0970fb2455p-6,
      0x1.1b5a82c9cc176p-5}}};

const kg_series kg_digamma_low_series[2] = {
    {12,
     {0x1.24f7cp+0, 0x1.d2030ep-2, -0x1.1ae6ep-3, 0x1.ec524ap-5, -0x1.e9c0a4p-6, 0x1.02ae42p-6,
      -0x1.1d257p-7, 0x1.48878p-8, -0x1.3b5834p-9, 0x1.0da0b6p-10, -0x1.7991c4p-10,
      0x1.13772cp-10}},
    {26,
     {0x1.24f7c05bf86b3p+0,   0x1.d2030f7cc87ccp-2,  -0x1.1ae7528e530ecp-3,  0x1.ec4dc56add96p-5,
      -0x1.e9b880403c48p-6,   0x1.033d92993c335p-6,  -0x1.1b7d6676d03cdp-7,  0x1.3b9bb66474d08p-8,
      -0x1.63035b76a3d14p-9,  0x1.91caabe640453p-10, -0x1.c86c466058112p-11, 0x1.03d3769c38e75p-11,
      -0x1.283abdf9de1fdp-12, 0x1.5224171525ce3p-13, -0x1.821cef82efbaep-14, 0x1.b75766a4e2b36p-15,
      -0x1.f809786623245p-16, 0x1.295e21c35f55cp-16, -0x1.3e80f3bb4ae9ep-17, 0x1.25d6ad4a9d7b5p-18,
      -0x1.0de0163b6a0ap-18,  0x1.d9dfdcb61ac0fp-19, 0x1.872890bb1a7a9p-25,  -0x1.ce29dbeb64f9cp-21,
      -0x1.15455b66330e7p-20, 0x1.c19c3cb88d14cp-21}}};

const kg_series kg_digamma_high_series[2] = {
    {10,
     {0x1.bf7864p+0, 0x1.b403fcp-3, -0x1.baaa7ap-6, 0x1.3f456p-8, -0x1.0b2c26p-10, 0x1.e4bbfap-13,
      -0x1.bf5c7ap-15, 0x1.abf276p-17, -0x1.27d284p-18, 0x1.478ef8p-20}},
    {21,
     {0x1.bf78641acd42ep+0,   0x1.b403fa3ee2d44p-3,  -0x1.baab2cf4b2216p-6,  0x1.3f4864f3c7ab5p-8,
      -0x1.0af3964339407p-10, 0x1.e38acaf4ef4a8p-13, -0x1.cbcf4cb2fa03dp-15, 0x1.c36941c4f0927p-17,
      -0x1.c4f3483e94889p-19, 0x1.cd9015fb5f6ap-21,  -0x1.db9e3261fa20fp-23, 0x1.ee399829ccbb1p-25,
      -0x1.0260e29de5ea3p-26, 0x1.0e8931e0eec5fp-28, -0x1.1c4763f63de55p-30, 0x1.3796f3ea6c773p-32,
      -0x1.5149698e02c1dp-34, 0x1.082ad8ac1f95ep-36, -0x1.e9ec36e0d2da7p-39, 0x1.5c0aad890f036p-39,
      -0x1.96d6a810a806p-41}}};

const kg_series kg_digamma_rest_series[2] = {
    {3, {-0x1.55552ep-4, 0x1.1094d2p-7, -0x1.cf6de2p-9}},
    {9,
     {-0x1.55555555552cp-4, 0x1.1111110db15dfp-7, -0x1.04103aeab2a4dp-8, 0x1.110e56cdb4af2p-8,
      -0x1.efc8a80f7e09ep-8, 0x1.526c7be150bb6p-6, -0x1.25dffcc9d9fb7p-4, 0x1.e61561da98896p-3,
      -0x1.dcb74f23fc483p-2}}};

const kg_series kg_i1e_near_series[2] = {
    {11,
     {0x1.d29aa6p+1, 0x1.9f0d02p-1, -0x1.2e02c2p-5, -0x1.0c2a48p-7, 0x1.c655ccp-9, -0x1.af8646p-12,
      -0x1.6c3e62p-14, 0x1.56b75ep-15, -0x1.d2d252p-19, -0x1.6b8822p-20, 0x1.39cbdp-22}},
    {25, {0x1.d29aa5b0f9cffp+1,   0x1.9f0d02b4620cap-1,  -0x1.2e0169bfc7deap-5,
          -0x1.0c2b358eadc06p-7,  0x1.c619362797979p-9,  -0x1.af4e2f6eb72bap-12,
          -0x1.64599912dcd12p-14, 0x1.54eab4eb35a45p-15, -0x1.266720099a684p-18,
          -0x1.48a6c99c52725p-20, 0x1.0c8188f1c325dp-21, -0x1.68e0669e0c189p-25,
          -0x1.31c5e45a8bd1fp-26, 0x1.a11b823116397p-28, -0x1.7d79d14c1f7d2p-32,
          -0x1.13a61feadd47dp-32, 0x1.3d9d6f42a7c78p-34, -0x1.22ba472c2f90dp-39,
          -0x1.e43ff9a18a9ddp-39, 0x1.dfe26f9ee6528p-41, 0x1.d9ba87e8e9ceep-47,
          -0x1.ba45e475aafd5p-45, 0x1.fa95f86e6240ap-48, 0x1.505d0e864bf82p-50,
          -0x1.561a968a771c4p-52}}};

const kg_series kg_i1e_far_series[2] = {
    {12,
     {0x1.8b64p-2, -0x1.206378p-6, -0x1.b1546ap-8, -0x1.4ebbd2p-9, -0x1.0d328ep-10, -0x1.caf874p-12,
      -0x1.c897eap-13, -0x1.23dca6p-13, -0x1.19b3ecp-14, 0x1.a3fabcp-18, 0x1.748362p-16,
      0x1.9100b4p-18}},
    {33, {0x1.8b640021ed0c8p-2,   -0x1.2063881517824p-6,  -0x1.b153df49fe6a8p-8,
          -0x1.4ea8b024a1b08p-9,  -0x1.0d67fdaa71233p-10, -0x1.d034111685f8ap-12,
          -0x1.c0afab18162d7p-13, -0x1.fac3cc5a3a68dp-14, -0x1.2feadb5cbb444p-14,
          -0x1.d8f25cbaad5f3p-16, 0x1.32c5f76b33fefp-16,  0x1.60cc68bf25834p-15,
          0x1.470ae19aa1d81p-16,  -0x1.8650a89d15222p-16, -0x1.bb20de98428bap-16,
          0x1.acd7c1ec013a7p-17,  0x1.9ef81c10b1a05p-16,  -0x1.53cc34b305e62p-17,
          -0x1.65312972ca16p-16,  0x1.64909fd6b0c29p-17,  0x1.1b9d2086b49f9p-16,
          -0x1.66b53c81b4181p-17, -0x1.89b434afc0998p-17, 0x1.22a8aacd99ad8p-17,
          0x1.c12d81f4149a4p-18,  -0x1.5da2d4b7c0f07p-18, -0x1.8b25eda4c0d97p-19,
          0x1.21fb38bb70be1p-19,  0x1.efb265f3f8efp-21,   -0x1.26a638172cce8p-21,
          -0x1.871b34e891d0cp-23, 0x1.13b2bca61338p-24,   0x1.220355e4b1cc1p-26}}};

const float kg_exp2_steps[KG_PIECES] = {
    0x1p+0F,        0x1.059b0ep+0F, 0x1.0b5586p+0F, 0x1.11301ep+0F, 0x1.172b84p+0F, 0x1.1d4874p+0F,
    0x1.2387a6p+0F, 0x1.29e9ep+0F,  0x1.306fep+0F,  0x1.371a74p+0F, 0x1.3dea64p+0F, 0x1.44e086p+0F,
    0x1.4bfdaep+0F, 0x1.5342b6p+0F, 0x1.5ab07ep+0F, 0x1.6247ecp+0F, 0x1.6a09e6p+0F, 0x1.71f75ep+0F,
    0x1.7a1148p+0F, 0x1.82589ap+0F, 0x1.8ace54p+0F, 0x1.93737cp+0F, 0x1.9c4918p+0F, 0x1.a5503cp+0F,
    0x1.ae89fap+0F, 0x1.b7f77p+0F,  0x1.c199bep+0F, 0x1.cb720ep+0F, 0x1.d5818ep+0F, 0x1.dfc974p+0F,
    0x1.ea4afap+0F, 0x1.f50766p+0F};

const kg_pieces kg_tanh_pieces = {
    0.625,
    9.25,
    {0x1.7c2aaap+0F, 0x1.b2aaaap+0F, 0x1.f1d556p+0F, 0x1.1f5556p+1F, 0x1.39d556p+1F, 0x1.5dd556p+1F,
     0x1.7e8p+1F,    0x1.9e9556p+1F, 0x1.cd5556p+1F, 0x1.038p+2F,    0x1.242aaap+2F, 0x1.41aaaap+2F,
     0x1.60d556p+2F, 0x1.842aaap+2F, 0x1.a78p+2F,    0x1.c24p+2F,    0x1.f7p+2F,     0x1.154p+3F,
     0x0p+0F,        0x1.495556p-4F, 0x1.365556p-3F, 0x1.b7aaaap-3F, 0x1.17aaaap-2F, 0x1.5bd556p-2F,
     0x1.bcaaaap-2F, 0x1.13aaaap-1F, 0x1.5d8p-1F,    0x1.92aaaap-1F, 0x1.d58p-1F,    0x1.0a1556p+0F,
     0x1.2c6aaap+0F, 0x1.4dcp+0F},
    {{0x1.ce0814p-1F, 0x1.decbbcp-1F, 0x1.eb7846p-1F, 0x1.f4a204p-1F, 0x1.f8755ap-1F,
      0x1.fbb074p-1F, 0x1.fd687cp-1F, 0x1.fe6daep-1F, 0x1.ff3e0ep-1F, 0x1.ffb132p-1F,
      0x1.ffe39ap-1F, 0x1.fff4b4p-1F, 0x1.fffbbcp-1F, 0x1.fffe96p-1F, 0x1.ffff88p-1F,
      0x1.ffffccp-1F, 0x1.fffff6p-1F, 0x1.fffffep-1F, 0x0p+0F,        0x1.48a02p-4F,
      0x1.33fadp-3F,  0x1.b108d2p-3F, 0x1.10ea22p-2F, 0x1.4f0b92p-2F, 0x1.a2ace2p-2F,
      0x1.f7965ep-2F, 0x1.2fba4cp-1F, 0x1.501366p-1F, 0x1.72edeap-1F, 0x1.8e27a8p-1F,
      0x1.a699cp-1F,  0x1.b9b098p-1F},
     {0x1.7c3dcap-3F,  0x1.01052ap-3F,  0x1.41e5e4p-4F,  0x1.67b538p-5F,  0x1.df1bbcp-6F,
      0x1.12b942p-6F,  0x1.4aea62p-7F,  0x1.91b31ap-8F,  0x1.838d5p-9F,   0x1.3b1d4cp-10F,
      0x1.c64cd2p-12F, 0x1.697f2p-13F,  0x1.11046ap-14F, 0x1.69faa6p-16F, 0x1.dffab2p-18F,
      0x1.a01caep-19F, 0x1.3f9e4ap-21F, 0x1.002046p-23F, 0x1p+0F,         0x1.fcb44ap-1F,
      0x1.f46be2p-1F,  0x1.e91c08p-1F,  0x1.dba1b4p-1F,  0x1.c93016p-1F,  0x1.aa68ep-1F,
      0x1.842bf6p-1F,  0x1.4bd2c4p-1F,  0x1.236686p-1F,  0x1.e68b6ap-2F,  0x1.94c0aap-2F,
      0x1.4660c2p-2F,  0x1.05ee1ep-2F},
     {-0x1.57212ap-3F,  -0x1.e0b8d2p-4F,  -0x1.3503cp-4F,   -0x1.5fbaf8p-5F,  -0x1.d81cfep-6F,
      -0x1.106efp-6F,   -0x1.49434ap-7F,  -0x1.907e5p-8F,   -0x1.832bc8p-9F,  -0x1.3b5006p-10F,
      -0x1.c6b332p-12F, -0x1.69e04ap-13F, -0x1.115174p-14F, -0x1.6a11f8p-16F, -0x1.df7a6ap-18F,
      -0x1.a51992p-19F, -0x1.40ede8p-21F, -0x1.03b232p-23F, 0x1.8edf4ep-18F,  -0x1.4684d2p-4F,
      -0x1.2d045cp-3F,  -0x1.9dad24p-3F,  -0x1.fb0f2ap-3F,  -0x1.2b2d78p-2F,  -0x1.5caf64p-2F,
      -0x1.7dc944p-2F,  -0x1.89af06p-2F,  -0x1.7e8ap-2F,    -0x1.607a5cp-2F,  -0x1.3abf7ap-2F,
      -0x1.0d62dep-2F,  -0x1.c3eb58p-3F},
     {0x1.6d8ee8p-4F,  0x1.160d52p-4F,  0x1.7a314ep-5F,  0x1.c143cep-6F,  0x1.3144c2p-6F,
      0x1.661d06p-7F,  0x1.b3fc5ap-8F,  0x1.0a410ep-8F,  0x1.04e53p-9F,   0x1.a5fa9ep-11F,
      0x1.313b74p-12F, 0x1.e0f9cep-14F, 0x1.69ac3cp-15F, 0x1.e60202p-17F, 0x1.43691p-18F,
      0x1.1a18bep-19F, 0x1.c2f38ap-22F, 0x1.5b88b4p-24F, -0x1.55ecbep-2F, -0x1.4c8e94p-2F,
      -0x1.36ce4cp-2F, -0x1.1a3584p-2F, -0x1.f2f556p-3F, -0x1.9dab48p-3F, -0x1.1b776ap-3F,
      -0x1.1be8cap-4F, 0x1.817fbcp-7F,  0x1.c77086p-5F,  0x1.748e54p-4F,  0x1.b767cep-4F,
      0x1.c5ecd8p-4F,  0x1.ae3cd4p-4F},
     {-0x1.95b92ap-6F,  -0x1.810dbcp-6F,  -0x1.25de8p-6F,   -0x1.94d07cp-7F,  -0x1.095b0ap-7F,
      -0x1.50135ap-8F,  -0x1.a22f5ap-9F,  -0x1.01b35p-9F,   -0x1.f34b98p-11F, -0x1.737a98p-12F,
      -0x1.124a42p-13F, -0x1.94a078p-15F, -0x1.289826p-16F, -0x1.bdb926p-18F, -0x1.4b0194p-19F,
      -0x1.721212p-21F, -0x1.ace592p-23F, -0x1.fb7c4ap-26F, 0x1.058f1ep-6F,   0x1.e072cap-5F,
      0x1.88747ap-4F,   0x1.038256p-3F,   0x1.31e184p-3F,   0x1.4fca98p-3F,   0x1.5b671p-3F,
      0x1.3a61ap-3F,    0x1.ea050cp-4F,   0x1.4961ep-4F,    0x1.657e64p-5F,   0x1.e59e82p-7F,
      -0x1.6311aep-8F,  -0x1.1f6cdap-6F}}};

const kg_pieces kg_erf_pieces = {
    0.28125,
    4.0,
    {0x1.ccp+0F,     0x1.0a4p+1F,    0x1.282aaap+1F, 0x1.4a6aaap+1F, 0x1.696aaap+1F, 0x1.88p+1F,
     0x1.a8d556p+1F, 0x1.c7cp+1F,    0x1.ecp+1F,     0x0p+0F,        0x1.6cp-5F,     0x1.3c5556p-4F,
     0x1.adaaaap-4F, 0x1.17p-3F,     0x1.58aaaap-3F, 0x1.96d556p-3F, 0x1.e95556p-3F, 0x1.382aaap-2F,
     0x1.785556p-2F, 0x1.baaaaap-2F, 0x1.fcd556p-2F, 0x1.18eaaap-1F, 0x1.385556p-1F, 0x1.5ad556p-1F,
     0x1.882aaap-1F, 0x1.cd8p-1F,    0x1.054p+0F,    0x1.275556p+0F, 0x1.424p+0F,    0x1.61p+0F,
     0x1.801556p+0F, 0x1.a26aaap+0F},
    {{0x1.fa57dep-1F, 0x1.fe542p-1F,  0x1.ff7422p-1F, 0x1.ffddb6p-1F, 0x1.fff774p-1F,
      0x1.fffe0ep-1F, 0x1.ffffa6p-1F, 0x1.fffffp-1F,  0x1.fffffep-1F, 0x0p+0F,
      0x1.9a75bap-5F, 0x1.643c4ep-4F, 0x1.e30dfp-4F,  0x1.38e18cp-3F, 0x1.81462p-3F,
      0x1.c5183cp-3F, 0x1.0ee974p-2F, 0x1.55a0d4p-2F, 0x1.964758p-2F, 0x1.d60cfcp-2F,
      0x1.091a36p-1F, 0x1.1fd9f2p-1F, 0x1.3930fp-1F,  0x1.52e97ep-1F, 0x1.714caep-1F,
      0x1.985e32p-1F, 0x1.b3bb9p-1F,  0x1.cb5fd4p-1F, 0x1.d993dcp-1F, 0x1.e5cd4ep-1F,
      0x1.eeaa68p-1F, 0x1.f558a2p-1F},
     {0x1.6e1cdcp-5F,  0x1.e8707cp-7F,  0x1.5dd14ep-8F,  0x1.798cb6p-10F, 0x1.97ddeep-12F,
      0x1.8fc8c6p-14F, 0x1.371aaap-16F, 0x1.d86e14p-19F, 0x1.d067dep-22F, 0x1.20dd76p+0F,
      0x1.204b9ap+0F,  0x1.1f25b4p+0F,  0x1.1db43p+0F,   0x1.1b8db4p+0F,  0x1.18cc6p+0F,
      0x1.15b022p+0F,  0x1.10d606p+0F,  0x1.073abcp+0F,  0x1.f8bd2p-1F,   0x1.df4108p-1F,
      0x1.c3537p-1F,   0x1.ab8d04p-1F,  0x1.8e354ep-1F,  0x1.6d1e88p-1F,  0x1.41510ap-1F,
      0x1.00603ap-1F,  0x1.97d12p-2F,   0x1.315196p-2F,  0x1.d9d4cap-3F,  0x1.5929dep-3F,
      0x1.e6a9a6p-4F,  0x1.3fa076p-4F},
     {-0x1.48fc22p-4F,  -0x1.fc2464p-6F, -0x1.950ef2p-7F, -0x1.e7b3e8p-9F,  -0x1.2061f2p-10F,
      -0x1.32eeccp-12F, -0x1.02c07p-14F, -0x1.a7256p-17F, -0x1.519c3cp-20F, -0x1.1109acp-15F,
      -0x1.99ead6p-5F,  -0x1.62d25ep-4F, -0x1.df84e4p-4F, -0x1.350744p-3F,  -0x1.7a0eecp-3F,
      -0x1.b94d9p-3F,   -0x1.04c222p-2F, -0x1.40fbcap-2F, -0x1.72ff4cp-2F,  -0x1.9e5ae2p-2F,
      -0x1.c0873cp-2F,  -0x1.d52afp-2F,  -0x1.e5d574p-2F, -0x1.eeac18p-2F,  -0x1.ec377ap-2F,
      -0x1.ce2c96p-2F,  -0x1.a02c34p-2F, -0x1.603a46p-2F, -0x1.2a381ep-2F,  -0x1.dbf05ap-3F,
      -0x1.6d12ap-3F,   -0x1.0534cp-3F},
     {0x1.4cd9b8p-4F,  0x1.395494p-5F,  0x1.1c9c2cp-6F,  0x1.897a1ep-8F,  0x1.0228b4p-9F,
      0x1.2bdc62p-11F, 0x1.16781p-13F,  0x1.e8dc12p-16F, 0x1.794718p-19F, -0x1.7e65bp-2F,
      -0x1.7f0b3cp-2F, -0x1.7a562ap-2F, -0x1.74075ep-2F, -0x1.6bc718p-2F, -0x1.6182bp-2F,
      -0x1.5550acp-2F, -0x1.421ad8p-2F, -0x1.1db708p-2F, -0x1.eb0754p-3F, -0x1.9023bap-3F,
      -0x1.30a1b4p-3F, -0x1.c591ecp-4F, -0x1.0f4e3p-4F,  -0x1.3f7f8ep-6F, 0x1.280086p-5F,
      0x1.a9ee8ap-4F,  0x1.25e9cap-3F,  0x1.51adf8p-3F,  0x1.569824p-3F,  0x1.42986ep-3F,
      0x1.1c243cp-3F,  0x1.ceafaap-4F},
     {-0x1.68097cp-5F,  -0x1.d21a2ep-6F,  -0x1.e008cep-7F,  -0x1.95b1cap-8F,  -0x1.22382cp-9F,
      -0x1.6211bap-11F, -0x1.744d44p-13F, -0x1.49b5e2p-15F, -0x1.13fb1ap-18F, -0x1.b2ba6ep-5F,
      0x1.bff048p-6F,   0x1.677e86p-5F,   0x1.5c9886p-5F,   0x1.13be9ep-4F,   0x1.b48766p-4F,
      0x1.ea452p-4F,    0x1.fab22p-4F,    0x1.323268p-3F,   0x1.5386b8p-3F,   0x1.6b8e3ep-3F,
      0x1.6cb18ep-3F,   0x1.77a284p-3F,   0x1.6793cep-3F,   0x1.54ce72p-3F,   0x1.23370ap-3F,
      0x1.a22f7cp-4F,   0x1.e1ea58p-5F,   0x1.3435d8p-6F,   -0x1.a5527ap-7F,  -0x1.1c8ffcp-5F,
      -0x1.7ccf6ep-5F,  -0x1.97a0e6p-5F}}};

const uint32_t kg_two_over_pi_32[8] = {0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1,
                                       0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab};

const uint64_t kg_two_over_pi_64[20] = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
    0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
    0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
