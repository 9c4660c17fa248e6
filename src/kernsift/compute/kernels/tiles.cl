// One tiled, register-blocked product of left (rows x depth) and right (columns x depth), with three endings.
//
// A work-group of GROUP_ROWS x GROUP_COLUMNS items makes a tile of the product. Each item keeps ROWS x VECTORS
// vectors of LANES sums in registers. Operands are packed in panels as wide as a tile, depth-major and padded
// with zeros, so that every load is a whole aligned vector and the inner loop has no edge cases.
//
// Build options: REAL, LANES, ROWS, VECTORS, GROUP_ROWS, GROUP_COLUMNS, STEP (depth is a multiple of it),
// STAGED (go through local memory, for GPUs), KIND (the form, as in forms.py) and OUTPUTS.

#if __OPENCL_VERSION__ < 120 && defined(cl_khr_fp64)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define LOAD JOIN(vload, LANES)
#define STORE JOIN(vstore, LANES)
#define TILE_ROWS (GROUP_ROWS * ROWS)
#define TILE_VECTORS (GROUP_COLUMNS * VECTORS)
#define TILE_COLUMNS (TILE_VECTORS * LANES)
#define ITEMS (GROUP_ROWS * GROUP_COLUMNS)
#define EACH(index, count) _Pragma("unroll") for (int index = 0; index < (count); index++)
#define TILED __kernel __attribute__((reqd_work_group_size(GROUP_COLUMNS, GROUP_ROWS, 1)))
#define INLINE static inline __attribute__((always_inline))

typedef REAL real;
typedef JOIN(REAL, LANES) vector;

#if STAGED
#define STAGE __local vector stage[STEP * (TILE_ROWS / LANES + TILE_VECTORS)];
#else
#define STAGE __local vector *stage = 0;
#endif

// Row-major rows to panels of `width` rows. With `scaled`, each depth is multiplied by its factor.
__kernel void pack(__global const real *source, long count, long depth, long padded_depth, int width,
                   int scaled, __global const real *factors, __global real *panels) {
    const long row = get_global_id(0), k = get_global_id(1);
    real value = 0;
    if (row < count && k < depth) value = source[row * depth + k] * (scaled ? factors[k] : 1);
    panels[((row / width) * padded_depth + k) * width + row % width] = value;
}

INLINE void multiply(__global const real *left, __global const vector *right, long depth,
                     __local vector *stage, vector sums[ROWS][VECTORS]) {
    const int x = get_local_id(0), y = get_local_id(1);
    EACH(r, ROWS) EACH(v, VECTORS) sums[r][v] = 0;
#if STAGED
    // The next step's operands are fetched into registers while this step's are multiplied.
#define LEFT_LOADS (STEP * TILE_ROWS / LANES / ITEMS)
#define RIGHT_LOADS (STEP * TILE_VECTORS / ITEMS)
    __local vector *right_stage = stage + STEP * TILE_ROWS / LANES;
    const int item = y * GROUP_COLUMNS + x;
    vector next_left[LEFT_LOADS], next_right[RIGHT_LOADS];
    EACH(n, LEFT_LOADS) next_left[n] = ((__global const vector *)left)[n * ITEMS + item];
    EACH(n, RIGHT_LOADS) next_right[n] = right[n * ITEMS + item];
    for (long start = STEP; start <= depth; start += STEP) {
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH(n, LEFT_LOADS) stage[n * ITEMS + item] = next_left[n];
        EACH(n, RIGHT_LOADS) right_stage[n * ITEMS + item] = next_right[n];
        barrier(CLK_LOCAL_MEM_FENCE);
        const long ahead = start < depth ? start : 0;
        EACH(n, LEFT_LOADS) next_left[n] = ((__global const vector *)(left + ahead * TILE_ROWS))[n * ITEMS + item];
        EACH(n, RIGHT_LOADS) next_right[n] = right[ahead * TILE_VECTORS + n * ITEMS + item];
        EACH(k, STEP) {
            real a[ROWS];
            EACH(r, ROWS / LANES) STORE(stage[(k * TILE_ROWS + y * ROWS) / LANES + r], r, a);
            EACH(v, VECTORS) {
                const vector b = right_stage[k * TILE_VECTORS + v * GROUP_COLUMNS + x];
                EACH(r, ROWS) sums[r][v] += a[r] * b;
            }
        }
    }
#else
    for (long k = 0; k < depth; k++) {
        EACH(r, ROWS) EACH(v, VECTORS)
            sums[r][v] += left[k * TILE_ROWS + y * ROWS + r] * right[k * TILE_VECTORS + v * GROUP_COLUMNS + x];
    }
#endif
}

INLINE vector decay(vector x) {
#if STAGED || !SINGLE
    return exp(-x);
#else
    // A processor's OpenCL library may call exp lane by lane. Tiny values become 0: subnormals are slow.
    const vector shifted = 12583039.0f - x * 1.44269504f, power = shifted - 12583039.0f;
    const vector t = (-x - power * 0.693359375f) + power * 2.12194440e-4f;
    const vector series = 1 + t * (1 + t * (0.49999994f + t * (0.16666521f + t * (0.04166839f + t * (0.00836871f + t * 0.00138146f)))));
    return x < 60 ? series * JOIN(as_float, LANES)(JOIN(as_int, LANES)(shifted) << 23) : 0;
#endif
}

// The terms are squared lengths for a form of distance, and otherwise what undoes the centring.
INLINE vector form(vector product, vector terms, real gamma, real coef0, real degree, real noise) {
#if KIND == 0
    return product + terms;
#elif KIND == 1
    vector power = 1;
    for (int n = 0; n < (int)degree; n++) power *= gamma * (product + terms) + coef0;
    return power;
#elif KIND == 7
    return tanh(gamma * (product + terms) + coef0);
#else
    vector square = terms - 2 * product;
    square = square > noise * terms ? square : (vector)0;
#if KIND == 2
    return decay(gamma * square);
#elif KIND == 3
    return -square;
#elif KIND == 4
    return -sqrt(square);
#elif KIND == 5
    return decay(gamma * sqrt(square));
#else
    return degree == 1 ? 1 / (1 + gamma * square) : pow(1 + gamma * square, (vector)(-degree));
#endif
#endif
}

#define OPERANDS __global const real *left, __global const real *row_terms, __global const vector *right, \
    __global const vector *column_terms, long depth, real gamma, real coef0, real degree, real noise

// Store every comparison; a plain product is KIND 0 with zero terms. `lower` skips tiles above the diagonal.
TILED void compare(OPERANDS, long rows, long columns, int lower, __global real *out) {
    STAGE
    // Neighbouring groups share the panel that is read in vectors, so it stays in the cache.
    const long row_tile = get_group_id(0), column_tile = get_group_id(1);
    if (lower && column_tile * TILE_COLUMNS >= (row_tile + 1) * TILE_ROWS) return;
    vector sums[ROWS][VECTORS];
    multiply(left + row_tile * depth * TILE_ROWS, right + column_tile * depth * TILE_VECTORS, depth, stage, sums);
    EACH(r, ROWS) EACH(v, VECTORS) {
        const long row = row_tile * TILE_ROWS + get_local_id(1) * ROWS + r;
        const long at = column_tile * TILE_VECTORS + v * GROUP_COLUMNS + get_local_id(0);
        const vector value = form(sums[r][v], row_terms[row] + column_terms[at], gamma, coef0, degree, noise);
        if (row < rows && (at + 1) * LANES <= columns) {
            STORE(value, at, out + row * columns);
        } else if (row < rows) {
            real lanes[LANES];
            STORE(value, 0, lanes);
            for (long column = at * LANES; column < columns; column++) out[row * columns + column] = lanes[column % LANES];
        }
    }
}

// For each column, the sum over `run` tiles of rows of comparison times weight. No comparison is stored.
// `weights` is (padded rows, OUTPUTS), and `out` is (runs, OUTPUTS, padded columns).
TILED void apply(OPERANDS, long row_tiles, long run, __global const real *weights, __global vector *out) {
    STAGE
    const long column_tile = get_group_id(0), first = get_group_id(1) * run;
    const int x = get_local_id(0), y = get_local_id(1);
    vector totals[OUTPUTS][VECTORS], sums[ROWS][VECTORS];
    EACH(o, OUTPUTS) EACH(v, VECTORS) totals[o][v] = 0;
    for (long row_tile = first; row_tile < min(first + run, row_tiles); row_tile++) {
        multiply(left + row_tile * depth * TILE_ROWS, right + column_tile * depth * TILE_VECTORS, depth, stage, sums);
        EACH(r, ROWS) EACH(v, VECTORS) {
            const long row = row_tile * TILE_ROWS + y * ROWS + r;
            const vector terms = row_terms[row] + column_terms[column_tile * TILE_VECTORS + v * GROUP_COLUMNS + x];
            const vector value = form(sums[r][v], terms, gamma, coef0, degree, noise);
            EACH(o, OUTPUTS) totals[o][v] += value * weights[row * OUTPUTS + o];
        }
    }
    EACH(o, OUTPUTS) {
#if STAGED
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH(v, VECTORS) stage[y * TILE_VECTORS + v * GROUP_COLUMNS + x] = totals[o][v];
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH(v, VECTORS) for (int other = 1; y == 0 && other < GROUP_ROWS; other++)
            totals[o][v] += stage[other * TILE_VECTORS + v * GROUP_COLUMNS + x];
#endif
        const long line = (get_group_id(1) * OUTPUTS + o) * get_num_groups(0) + column_tile;
        if (y == 0) EACH(v, VECTORS) out[line * TILE_VECTORS + v * GROUP_COLUMNS + x] = totals[o][v];
    }
}
