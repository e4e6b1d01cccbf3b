/* Marks what a shared build exports. Every other symbol is hidden. */
#pragma once

#define NDPOOL_API __attribute__((visibility("default")))
