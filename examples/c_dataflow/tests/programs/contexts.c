// Each helper is called with input and without. Only an analysis that matches returns to calls tells them apart.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int identity(int value) { return value; }
static int twice_removed(int value) { return identity(value) + 1; }
static int count_down(int value, int steps) { return steps == 0 ? value : count_down(value, steps - 1); }
static int pong(int value, int steps);
static int ping(int value, int steps) { return steps == 0 ? value : pong(value, steps - 1); }
static int pong(int value, int steps) { return ping(value, steps); }
static void copy(char *to, const char *from) { strcpy(to, from); }

struct box {
  int size;
};
static void put(struct box *box, int size) { box->size = size; }
static int get(const struct box *box) { return box->size; }

void results(void) {
  malloc(twice_removed(getchar()));  // FINDS allocation-size
  malloc(twice_removed(16));         // LOOK-ALIKE
}

void recursion(void) {
  malloc(count_down(getchar(), 3));  // FINDS allocation-size
  malloc(count_down(16, 3));         // LOOK-ALIKE
  malloc(ping(getchar(), 3));        // FINDS allocation-size
  malloc(ping(16, 3));               // LOOK-ALIKE
}

void buffers(void) {
  char theirs[64], ours[64];
  copy(theirs, getenv("COMMAND"));
  copy(ours, "ls");
  system(theirs);  // FINDS command-injection
  system(ours);    // LOOK-ALIKE
}

void objects(void) {
  struct box theirs, ours;
  put(&theirs, getchar());
  put(&ours, 16);
  malloc(get(&theirs));  // FINDS allocation-size
  malloc(get(&ours));    // LOOK-ALIKE
}
