// What a __global__ function takes, for the assertions that are appended to a user's kernel file.
// The user's parameters are macros here, so no name is in capitals.
#pragma once

namespace jitgemm
{

struct Shape {
    int pointer, real, bytes;
};

// 0 bytes stands for a type that may hold anything.
template <class Type>
constexpr Shape shape_of = {0, 0, sizeof(Type)};
template <>
inline constexpr Shape shape_of<float> = {0, 1, sizeof(float)};
template <>
inline constexpr Shape shape_of<double> = {0, 1, sizeof(double)};
template <>
inline constexpr Shape shape_of<void> = {};
template <class Type>
constexpr Shape shape_of<const Type> = shape_of<Type>;
// Arrays are often taken as vectors, or as their bits.
template <class Type>
constexpr Shape shape_of<Type *> = {1, shape_of<Type>.real,
                                    shape_of<Type>.real ? shape_of<Type>.bytes : 0};

template <class... Parameters>
struct Signature {
    static constexpr int count = sizeof...(Parameters);

    // A missing parameter is the count's mistake.
    static constexpr bool takes(int index, Shape declared)
    {
        const Shape shapes[] = {shape_of<Parameters>..., {}};
        Shape taken = index < count ? shapes[index] : declared;
        return taken.pointer == declared.pointer &&
               (taken.bytes == 0 || (taken.real == declared.real && taken.bytes == declared.bytes));
    }
};

template <class... Parameters>
constexpr Signature<Parameters...> signature_of(void (*)(Parameters...))
{
    return {};
}

} // namespace jitgemm
