//! Enums whose variants have a spelling, written once for both reading and printing.

/// Declares an enum with `ALL`, `name` and `from_name`, from rows of `Variant = "spelling"`.
#[macro_export]
macro_rules! named_enum {
    ($(#[$doc:meta])* $vis:vis enum $name:ident {
        $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        $vis enum $name {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $name {
            /// Every variant, in order.
            $vis const ALL: &'static [Self] = &[$(Self::$variant,)*];

            /// Its spelling.
            $vis const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }

            /// The variant that is spelled so.
            #[inline]
            $vis fn from_name(name: &[u8]) -> Option<Self> {
                // Byte patterns compile to a decision tree; comparing strings would be a chain.
                struct Of<const VARIANT: usize>;
                impl<const VARIANT: usize> Of<VARIANT> {
                    const NAME: &'static [u8] = $name::ALL[VARIANT].name().as_bytes();
                }
                match name {
                    $(Of::<{ $name::$variant as usize }>::NAME => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}
