#include "project/needs.h"
