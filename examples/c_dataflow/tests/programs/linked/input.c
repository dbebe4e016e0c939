#include <stdio.h>

int last_size;

static int helper(void) { return getchar(); }

int read_size(void) {
  last_size = helper();
  return last_size;
}
