#include "formats/binary/elf.h"
