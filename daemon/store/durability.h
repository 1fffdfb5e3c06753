#include "store/integrity.h"
