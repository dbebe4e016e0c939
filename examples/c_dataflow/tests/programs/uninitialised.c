#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct point {
  int x, y;
};
struct flags {
  unsigned on : 1, off : 1;
};

static void set(int *value) { *value = 1; }
static void set_if(int *value, int condition) {
  if (condition) *value = 1;
}
static void clear(struct point *point) { memset(point, 0, sizeof *point); }
static int peek(const int *value) { return *value; }  // FINDS uninitialised-read
static void die(void) { exit(1); }

int branches(int condition) {
  int one, both, or_else;
  if (condition) {
    one = both = or_else = 1;
  } else {
    both = 2;
    or_else = 2;
  }
  both += or_else;
  return one + both;  // FINDS uninitialised-read
}

int through_callees(int condition) {
  int always, sometimes, before = 0;
  set(&always);
  set_if(&sometimes, condition);
  set_if(&before, condition);
  always += before;  // LOOK-ALIKE
  always += peek(&before);
  return sometimes;  // FINDS uninitialised-read
}

int read_by_callee(void) {
  int never;
  return peek(&never);
}

int fields(void) {
  struct point half, whole, copy;
  half.x = 1;
  clear(&whole);
  copy = whole;
  half.x += whole.y + copy.x;
  half.x += half.y;  // FINDS uninitialised-read
  return half.y;
}

int each_time_round(int count) {
  int sum = 0;
  for (int i = 0; i < count; ++i) {
    int fresh;
    if (i == 0) fresh = 1;
    sum += fresh;  // FINDS uninitialised-read
  }
  return sum;
}

int jump(int condition) {
  if (condition) goto end;
  int skipped = 1;
end:
  return skipped;  // FINDS uninitialised-read
}

int all_fine(int condition) {
  int scanned, checked, table[4];
  struct flags flags;
  scanf("%d", &scanned);
  if (condition) {
    checked = 1;
  } else {
    die();
  }
  for (int i = 0; i < 4; ++i) table[i] = i;
  flags.on = 1;
  return scanned + checked + table[2] + flags.on;
}
