#pragma once

#include "base/memory.h"

/* Respells "Ns.Map`2[System.Int64,Ns.Item[]]" as "Ns.Map<System.Int64, Ns.Item[]>". */
char *type_name_in_csharp(const char *runtime_name) ALLOCATES;
