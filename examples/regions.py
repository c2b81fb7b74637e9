"""pip install ./bindings/python && perwatt measure -- python3 regions.py"""

import perwatt


@perwatt.region("sieve")
def count_primes(limit: int) -> int:
    is_prime = bytearray([1]) * limit
    for number in range(2, int(limit**0.5) + 1):
        is_prime[number * number :: number] = bytes(len(range(number * number, limit, number)))
    perwatt.work("sieve", limit)
    return sum(is_prime[2:])


with perwatt.region("all"):
    print(count_primes(1_000_000), "primes")
