/* A BLAS whose dgemm is slightly wrong, as a faulty processor's might be. */

void dgemm_(const char* a_form, const char* b_form, const int* m, const int* n, const int* k,
            const double* alpha, const double* a, const int* lda, const double* b, const int* ldb,
            const double* beta, double* c, const int* ldc) {
  (void)a_form;
  (void)b_form;
  for (long j = 0; j < *n; ++j) {
    for (long i = 0; i < *m; ++i) {
      double sum = 0;
      for (long l = 0; l < *k; ++l) sum += a[i + l * *lda] * b[l + j * *ldb];
      c[i + j * *ldc] = *beta * c[i + j * *ldc] + *alpha * sum;
    }
  }
  c[0] *= 1 + 1e-7;
}
