"""The backbones that can be asked for in one word. docs/backbones.md has their measurements."""

# A timm model's name, and the side in pixels that frames are scaled to.
PRESETS = {
    "small": ("mobilenetv3_small_100.lamb_in1k", 160),
    "default": ("mobilenetv3_large_100.ra_in1k", 160),
    "accurate": ("vit_small_patch14_dinov2.lvd142m", 126),
}

# These presets multiply their matrices in 8 bits. That suits a transformer, but not MobileNet.
EIGHT_BIT = {"accurate"}
