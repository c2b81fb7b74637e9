/* A made-up processor for tests. It has only the hardware's side: the files, and the rules for
 * reading and writing them, are those of the kernel's cpufreq, thermal and powercap cores. */
#pragma once

enum { most_cpus = 4 };
enum { lowest_khz = 800000, hot_khz = 1200000, base_khz = 2400000, turbo_khz = 3000000 };

int clock_start(void);
void clock_stop(void);

int limits_start(void);
void limits_stop(void);
/* Makes the requests that intel_pstate makes in its passive mode. */
void limits_request_percent(unsigned least, unsigned most);

int rapl_start(void);
void rapl_stop(void);
