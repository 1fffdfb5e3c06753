#include "inspect/binary.h"
