// Plain C for a CPU: pointers of mixed origin, in structs and tables, and the C library.
// flags: --kernel=test
// input: 1 9.0 6.0
// output: 1 42 3.0 0.75 3 101 1 5 12 9.0 77 1
typedef unsigned long size_t;
extern size_t get_global_id(unsigned);
extern float sqrtf(float), frexpf(float, int *), fmaxf(float, float);
extern int memcmp(const void *, const void *, size_t);
extern size_t strlen(const char *);

struct slice { const int *start; int len; };
struct big { int words[8]; };
struct wide { char tag; __int128 number; int after; };

static const char *const names[] = {"red", "green"};
static const int primes[] = {2, 3, 5, 7, 11};
static _Thread_local int counter = 76;

static int twice(int x) { return 2 * x; }
static int triple(int x) { return 3 * x; }
static int (*const steps[])(int) = {twice, triple};

__attribute__((noinline)) static int first(struct slice *s) { return s->start[0]; }
__attribute__((noinline)) int word(struct big b, int at) { b.words[0] = 5; return b.words[at]; }
__attribute__((noinline)) int bump(void) { return ++counter; }

void test(int *out, const int *in) {
  float *floats = (float *)out;
  const float *given = (const float *)in;
  int i = in[get_global_id(0)], own = 42;
  struct slice slices[] = {{in, 1}, {&own, 1}};
  out[0] = first(&slices[i - 1]);
  out[1] = first(&slices[i]);
  floats[2] = sqrtf(given[1]);
  floats[3] = frexpf(given[2], &out[4]);
  out[5] = names[i][2];
  out[6] = memcmp(names[i - 1], names[i], 2 + i) > 0;
  out[7] = strlen(names[i]);
  out[8] = steps[i](primes[i] + 1);
  floats[9] = fmaxf(given[1], given[2]);
  out[10] = bump();
  out[11] = word(*(struct big *)out, 6 * i) * ((char *)&((struct wide *)out)[i].after - (char *)out == 80);
}
