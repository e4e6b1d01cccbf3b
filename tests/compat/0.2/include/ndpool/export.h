/* Marks what a shared build exports. Every other symbol is hidden. On Windows, a program that uses
 * the DLL defines NDPOOL_DLL, as the CMake package and the pkg-config file do. */
#pragma once

#if !defined(_WIN32)
#define NDPOOL_API __attribute__((visibility("default")))
#elif defined(NDPOOL_BUILDING_DLL)
#define NDPOOL_API __declspec(dllexport)
#elif defined(NDPOOL_DLL)
#define NDPOOL_API __declspec(dllimport)
#else
#define NDPOOL_API
#endif
