#include <stdlib.h>

extern int last_size;
int read_size(void);

// Not the one of input.c.
static int helper(void) { return 16; }

static void reserve(int size) {
  malloc(size);  // FINDS allocation-size
}

void use(void) {
  malloc(helper());
  int size = read_size();
  reserve(size);
  malloc(last_size);  // FINDS allocation-size
}
