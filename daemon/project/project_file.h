#include "project/manifests.h"
