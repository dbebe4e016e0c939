//! Macros that declare a call's builder and its options.

/// `Name(Request) -> Output` converts the reply by itself. With `{ FIELDS }` after it, the builder has those fields too,
/// and needs an `async fn run(self)`.
macro_rules! call {
    ($(#[$meta:meta])* $name:ident($request:ident) -> $output:ty) => {
        call! { $(#[$meta])* $name($request) -> $output {} }

        impl $name<'_> {
            async fn run(mut self) -> $crate::Result<$output> {
                $crate::convert::FromWire::from_wire(self.call.exchange(self.request).await?)
            }
        }
    };
    (
        $(#[$meta:meta])* $name:ident$(<$handle:ident>)?($request:ident) -> $output:ty
        { $($field:ident: $type:ty),* $(,)? }
    ) => {
        $(#[$meta])*
        #[must_use = "a call does nothing without `.await` or `.wait()`"]
        pub struct $name<'a $(, $handle)?> {
            call: $crate::call::Call<'a>,
            request: $crate::pb::$request,
            $($field: $type,)*
        }

        impl<'a $(, $handle: $crate::image::Handle)?> $name<'a $(, $handle)?> {
            pub(crate) fn new(client: &$crate::Client, request: $crate::pb::$request $(, $field: $type)*) -> Self {
                Self { call: $crate::call::Call::new(client), request $(, $field)* }
            }

            /// Fails with [`DeadlineExceeded`](crate::ErrorKind::DeadlineExceeded) after this long, over all attempts.
            pub fn timeout(mut self, timeout: std::time::Duration) -> Self {
                self.call.timeout = Some(timeout);
                self
            }

            /// Fails with [`Cancelled`](crate::ErrorKind::Cancelled) once this is cancelled.
            pub fn cancellation(mut self, cancellation: &$crate::Cancellation) -> Self {
                self.call.cancellation = Some(cancellation.clone());
                self
            }

            /// Reports the bytes sent and received.
            pub fn on_progress(mut self, listener: impl FnMut($crate::Progress) + Send + 'a) -> Self {
                self.call.listeners.on_progress = Some(Box::new(listener));
                self
            }

            /// Makes the call, and blocks until it ends.
            ///
            /// # Panics
            ///
            /// Within a Tokio task, where `.await` is the way.
            pub fn wait(self) -> $crate::Result<$output> {
                $crate::call::block_on(self.call.client.clone(), Box::pin(self.run()))
            }
        }

        impl<'a $(, $handle: $crate::image::Handle)?> IntoFuture for $name<'a $(, $handle)?> {
            type Output = $crate::Result<$output>;
            type IntoFuture = std::pin::Pin<Box<dyn Future<Output = Self::Output> + Send + 'a>>;

            fn into_future(self) -> Self::IntoFuture {
                $crate::call::within_runtime(self.call.client.clone(), Box::pin(self.run()))
            }
        }

        impl<$($handle)?> std::fmt::Debug for $name<'_ $(, $handle)?> {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.debug_struct(stringify!($name)).field("client", &self.call.client).finish_non_exhaustive()
            }
        }
    };
}

/// A request, with the fields that are not given left empty.
macro_rules! request {
    ($request:ident { $($field:ident: $value:expr),* $(,)? }) => {
        $crate::pb::$request { $($field: $crate::convert::IntoWire::into_wire($value),)* ..Default::default() }
    };
}

/// Methods that each set one field of the request. Those after `into` take whatever converts to their type.
macro_rules! setters {
    (
        $name:ident { $($(#[$meta:meta])* $setter:ident $(= $field:ident)?: $type:ty,)* }
        $(into { $($(#[$into_meta:meta])* $into_setter:ident: $into_type:ty,)* })?
    ) => {
        impl $name<'_> {
            $(
                $(#[$meta])*
                pub fn $setter(mut self, $setter: $type) -> Self {
                    wire_field!(self.request, $setter $(, $field)?) = $crate::convert::IntoWire::into_wire($setter);
                    self
                }
            )*
            $($(
                $(#[$into_meta])*
                pub fn $into_setter(mut self, $into_setter: impl Into<$into_type>) -> Self {
                    let value: $into_type = $into_setter.into();
                    self.request.$into_setter =
                        $crate::convert::IntoWire::into_wire(value);
                    self
                }
            )*)?
        }
    };
}

/// For a reply that has ids.
macro_rules! by_name_option {
    ($($name:ident),*) => {$(
        impl $name<'_> {
            /// Gives names in place of ids, which is slower.
            pub fn by_name(mut self, by_name: bool) -> Self {
                let format = if by_name { $crate::pb::IdFormat::Names } else { $crate::pb::IdFormat::Packed };
                self.request.id_format = format.into();
                self
            }
        }
    )*};
}

/// For a call that changes its image.
macro_rules! change_options {
    ($($name:ident$(<$handle:ident>)?),*) => {$(
        impl<$($handle)?> $name<'_ $(, $handle)?> {
            fn change(&mut self) -> &mut $crate::pb::Change {
                self.request.change.get_or_insert_with($crate::call::new_change)
            }

            condition_options!();
            storing_options!();
        }
    )*};
}

/// For a call whose result may stay resident.
macro_rules! keep_options {
    ($($name:ident),*) => {$(
        impl $name<'_> {
            /// Keeps the result as the image of this name, in place of one of its kind. `expected_version`,
            /// `request_id`, `retention` and `replace` are about that image.
            pub fn keep(mut self, name: impl Into<String>) -> Self {
                self.change();
                self.request.keep.get_or_insert_default().name = name.into();
                self
            }

            fn change(&mut self) -> &mut $crate::pb::Change {
                self.request.keep.get_or_insert_default().change.get_or_insert_with($crate::call::new_change)
            }

            condition_options!();
            storing_options!();
        }
    )*};
}

macro_rules! condition_options {
    () => {
        /// Fails with [`Aborted`](crate::ErrorKind::Aborted) unless the image is at this version. 0 means that it
        /// must not exist.
        pub fn expected_version(mut self, version: u64) -> Self {
            self.change().expected_version = Some(version);
            self
        }

        /// Takes the place of the random id. A change whose id the daemon has seen is answered again, and not applied
        /// again.
        pub fn request_id(mut self, id: impl Into<String>) -> Self {
            let id = id.into();
            if !id.is_empty() {
                self.change().request_id = id;
            }
            self
        }
    };
}

/// For a change that leaves an image behind.
macro_rules! storing_options {
    () => {
        /// How the image is kept from this change on.
        pub fn retention(mut self, retention: $crate::image::Retention) -> Self {
            self.change().retention = $crate::convert::IntoWire::into_wire(retention);
            self
        }

        /// Lets a new image take the place of one of another kind, and a fork that of any image.
        pub fn replace(mut self, replace: bool) -> Self {
            self.change().replace = replace;
            self
        }
    };
}
