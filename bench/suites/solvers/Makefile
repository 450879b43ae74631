include config/local.mk

CPPFLAGS = -DROWS=$(ROWS)

.PHONY: jacobi power
.SECONDEXPANSION:
jacobi power: $$@/main.o
	$(CC) $< -o bin/$@-$(ROWS) -lm
