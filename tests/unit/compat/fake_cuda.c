/* A stand-in for libcuda.so.1, with CUDA 12.2 and one H100 unless FAKE_CUDA_ERROR is set. */
#include <stdio.h>
#include <stdlib.h>

enum {
	CAPABILITY_MAJOR = 75,
	ERROR_OPERATING_SYSTEM = 304,
};

int cuInit(unsigned flags);
int cuDriverGetVersion(int *version);
int cuDeviceGetCount(int *count);
int cuDeviceGet(int *device, int index);
int cuDeviceGetName(char *text, int size, int device);
int cuDeviceGetAttribute(int *value, int attribute, int device);

int cuInit(unsigned flags)
{
	const char *error = getenv("FAKE_CUDA_ERROR"), *needed = getenv("CUDA_STANDIN_READS");
	FILE *file = needed ? fopen(needed, "r") : NULL;

	if (needed && !file)
		return ERROR_OPERATING_SYSTEM;
	if (file)
		fclose(file);
	return error ? (int)strtol(error, NULL, 10) : (int)flags;
}

int cuDriverGetVersion(int *version)
{
	*version = 12020;
	return 0;
}

int cuDeviceGetCount(int *count)
{
	*count = 1;
	return 0;
}

int cuDeviceGet(int *device, int index)
{
	*device = index;
	return 0;
}

int cuDeviceGetName(char *text, int size, int device)
{
	snprintf(text, (size_t)size, "NVIDIA H100 PCIe");
	return device;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
	*value = attribute == CAPABILITY_MAJOR ? 9 : 0;
	return device;
}
