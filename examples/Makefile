# Builds the C examples in this folder through pkg-config:
#
#     PKG_CONFIG_PATH=PREFIX/lib/pkgconfig make
flags = $(shell pkg-config --cflags --libs $(1)) -Wl,-rpath,$(shell pkg-config --variable=libdir $(1))
KGEN ?= $(shell pkg-config --variable=bindir kgen)/kgen

all: softmax calculator/calculator deploy/deploy

softmax: softmax.c
	$(CC) $(CFLAGS) $^ $(call flags,kgen) -o $@

calculator/calculator: calculator/main.c calculator/parse.c
	$(CC) $(CFLAGS) $^ $(call flags,kgen) -o $@

deploy/nearest.c: deploy/nearest.kir
	$(KGEN) compile $< --target host,sm_80,gfx942,spirv --emit c -o $@

deploy/deploy: deploy/main.c deploy/nearest.c
	$(CC) $(CFLAGS) $^ $(call flags,kgen-runtime) -o $@
