# One cell of delimited text: where it ends, and its value as a key, a number or a time.

from libc.math cimport NAN, fma
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport strtod

cdef struct Cell:
    const char* text
    int64_t size

cdef enum:
    # Up to this many bytes, a cell is its own key.
    SHORT = 7


cdef inline uint64_t word_at(const char* text) noexcept nogil:
    """Eight bytes, the first lowest. Compilers make this one load."""
    cdef const unsigned char* b = <const unsigned char*>text
    return (
        <uint64_t>b[0] | <uint64_t>b[1] << 8 | <uint64_t>b[2] << 16 | <uint64_t>b[3] << 24
        | <uint64_t>b[4] << 32 | <uint64_t>b[5] << 40 | <uint64_t>b[6] << 48 | <uint64_t>b[7] << 56
    )


cdef inline const char* skip_ordinary(const char* at, const char* limit, char separator) noexcept nogil:
    """Move, eight bytes at a time, up to the separator or a byte that is at most a quotation mark."""
    cdef uint64_t ones = 0x0101010101010101ULL, word, other, found
    while at + 8 <= limit:
        word = word_at(at)
        other = word ^ (ones * <uint64_t>separator)
        found = (((word - ones * c'#') & ~word) | ((other - ones) & ~other)) & (ones << 7)
        if found:  # the product counts the bytes below the lowest mark
            return at + ((((found & (0 - found)) >> 7) * 0x0001020304050607ULL) >> 56)
        at += 8
    return at


cdef inline uint64_t mixed(uint64_t x) noexcept nogil:
    x *= 0x9E3779B97F4A7C15ULL
    return (x ^ (x >> 32)) * 0x9E3779B97F4A7C15ULL


cdef inline uint64_t key_of(Cell cell, const char* limit, uint64_t seed) noexcept nogil:
    """A short cell's bytes, none of which is 0, or a long one's hash with the top bit set."""
    cdef uint64_t key = 0
    cdef int64_t i
    if cell.size > SHORT:
        key = seed + cell.size
        for i in range(0, cell.size, 8):
            key = mixed(key ^ word_at(cell.text + min(i, cell.size - 8)))
            key ^= key >> 29
        return key | <uint64_t>1 << 63
    if cell.text + 8 <= limit:
        return word_at(cell.text) & ((<uint64_t>1 << 8 * cell.size) - 1)
    for i in range(cell.size):
        key |= <uint64_t><unsigned char>cell.text[i] << 8 * i
    return key


cdef inline double quotient(uint64_t digits, double divisor) noexcept nogil:
    """Correctly rounded, or NaN too near a tie to tell. `divisor` is a power of ten, and exact."""
    cdef double high = <double>digits, value = high / divisor, rest
    if digits < <uint64_t>1 << 53:  # exact as a double
        return value
    rest = (fma(-value, divisor, high) + <double><int64_t>(digits - <uint64_t>high)) / divisor
    return value + rest if value + rest * (1 - 1e-9) == value + rest * (1 + 1e-9) else NAN


cdef inline int64_t eight_digits(const char* text) noexcept nogil:
    """Their value, or −1 if any is no digit. Neighbours merge into pairs, then fours, then the whole."""
    cdef uint64_t ones = 0x0101010101010101ULL, word = word_at(text) ^ (ones * c'0')
    if (word | (word + 6 * ones)) & (0xF0 * ones):
        return -1
    word = (10 * word + (word >> 8)) & 0x00FF00FF00FF00FFULL
    word = (100 * word + (word >> 16)) & 0x0000FFFF0000FFFFULL
    return (10000 * word + (word >> 32)) & 0xFFFFFFFFULL


cdef inline double number_in(Cell cell) noexcept nogil:
    """The cell's value, or NaN unless it is a plain decimal number."""
    cdef bint negative = cell.text[0] == c'-'
    cdef uint64_t digits = 0, divisor = 1, growth = 1
    cdef int64_t i = negative, count = 0, eight
    cdef char* end
    cdef double value
    while i < cell.size:
        eight = eight_digits(cell.text + i) if growth > 1 and i + 8 <= cell.size else -1
        if eight >= 0:
            digits, divisor, count, i = 100000000 * digits + eight, 100000000 * divisor, count + 8, i + 7
        elif c'0' <= cell.text[i] <= c'9':
            digits = 10 * digits + (cell.text[i] - c'0')
            divisor *= growth
            count += 1
        elif cell.text[i] == c'.' and growth == 1:
            growth = 10
        elif cell.text[i] == c'e' or cell.text[i] == c'E':
            break
        else:
            return NAN
        i += 1
    else:
        value = quotient(digits, <double>divisor) if 0 < count <= 19 else NAN
        if value == value:
            return -value if negative else value
    if count == 0:
        return NAN
    # In a locale with decimal commas this stops short, and the cell is left to Python.
    value = strtod(cell.text, &end)
    return value if end == cell.text + cell.size else NAN


cdef inline int64_t two_digits(const char* text) noexcept nogil:
    """Their value, or one too large for any part of a time."""
    cdef unsigned char tens = text[0] - c'0', units = text[1] - c'0'
    return 10 * tens + units if tens < 10 and units < 10 else 10000


cdef inline double moment_in(Cell cell, bint zoned) noexcept nogil:
    """Microseconds since 1970 for 2024-01-31T14:00:00.5, with Z or +05:30 if `zoned`. Otherwise NaN."""
    cdef const char* t = cell.text
    cdef int64_t at = 19, micro = 0, worth = 100000, east = 0
    if cell.size < 19 or t[4] != c'-' or t[7] != c'-' or t[13] != c':' or t[16] != c':':
        return NAN
    cdef int64_t year = 100 * two_digits(t) + two_digits(t + 2), month = two_digits(t + 5)
    cdef int64_t day = two_digits(t + 8), hour = two_digits(t + 11)
    cdef int64_t minute = two_digits(t + 14), second = two_digits(t + 17)
    # In these years every fourth is a leap year, and a double holds each microsecond.
    if not (1900 < year < 2100 and 1 <= month <= 12 and hour < 24 and minute < 60 and second < 60):
        return NAN
    cdef int64_t length = 28 + (year % 4 == 0) if month == 2 else 30 + (month + month // 8) % 2
    if not 1 <= day <= length or (t[10] != c'T' and t[10] != c' '):
        return NAN
    if at < cell.size and t[at] == c'.':
        at += 1
        while at < cell.size and c'0' <= t[at] <= c'9':
            micro += worth * (t[at] - c'0')
            worth //= 10
            at += 1
    if zoned and cell.size - at == 6 and (t[at] == c'+' or t[at] == c'-') and t[at + 3] == c':':
        if two_digits(t + at + 1) >= 24 or two_digits(t + at + 4) >= 60:
            return NAN
        east = (60 * two_digits(t + at + 1) + two_digits(t + at + 4)) * (1 if t[at] == c'+' else -1)
    elif cell.size - at != zoned or (zoned and t[at] != c'Z'):
        return NAN
    # Years that start in March end with the leap day.
    day += 1461 * (year - (month < 3)) // 4 + (153 * ((month + 9) % 12) + 2) // 5 - 719484
    return <double>((((24 * day + hour) * 60 + minute - east) * 60 + second) * 1000000 + micro)
