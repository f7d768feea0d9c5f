// matrix [SIZE]: multiplies two square matrices. Built with -DINTERCHANGE, the two inner loops
// change places, so that both matrices are read along their rows and miss the caches far less.
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) static void fill(size_t size, float *matrix, size_t seed)
{
    for (size_t i = 0; i < size * size; i++)
        matrix[i] = (float)((i + seed) % 17) / 16;
}

void multiply(size_t size, const float *a, const float *b, float *product);

__attribute__((noinline)) void multiply(size_t size, const float *a, const float *b, float *product)
{
    for (size_t i = 0; i < size; i++)
#ifdef INTERCHANGE
        for (size_t k = 0; k < size; k++)
            for (size_t j = 0; j < size; j++)
#else
        for (size_t j = 0; j < size; j++)
            for (size_t k = 0; k < size; k++)
#endif
                product[i * size + j] += a[i * size + k] * b[k * size + j];
}

int main(int argc, char **argv)
{
    size_t size = argc > 1 ? strtoul(argv[1], NULL, 10) : 768;
    float *a = calloc(3 * size * size, sizeof(*a));
    if (!a || size == 0)
        return 1;
    float *b = a + size * size, *product = b + size * size;
    fill(size, a, 1);
    fill(size, b, 5);
    multiply(size, a, b, product);
    printf("%g\n", product[size * size - 1]);
    free(a);
    return 0;
}
